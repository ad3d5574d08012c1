// The variables and what they hold. Only open rows are fetched, a page of each at a time.

import { ServerUnreachable, messageOf } from "./api.js";
import { byId, h, latest } from "./dom.js";
import { valueEditor } from "./editor.js";
import { call, run, session } from "./session.js";
import { PAGE, Tree, flip, pager } from "./tree.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {{row: Row, key: string, start: number, children: Branch[], error?: string}} Branch */

const tree = new Tree(byId("objects"));

/** @type {Set<string>} The keys of rows, as below. */
const open = new Set();
/** @type {Map<string, number>} */
const starts = new Map();
/** @type {Set<string>} Objects that the graph has asked to show beside the variables. */
const pinned = new Set();
/** @type {Row[]} */
let known = [];
/** @type {Branch[]} */
let branches = [];
let fault = "";
/** @type {({key: string} & ReturnType<typeof valueEditor>) | undefined} It outlives a redrawing. */
let editing;

export const variables = () => known;

/** @param {unknown} error */
function reason(error) {
  if (error instanceof ServerUnreachable) throw error;
  return messageOf(error);
}

/**
 * @param {Row} row
 * @param {string[]} above
 * @returns {Promise<Branch>}
 */
async function expand(row, above, key = row.expression) {
  const { expression } = row;
  const start = Math.min(starts.get(key) ?? 0, Math.max(0, row.children - 1));
  const branch = { row, key, start, children: [] };
  if (!open.has(key) || row.children === 0) return branch;
  try {
    const { rows } = await call("inspect", { expression, start, count: PAGE, above });
    const children = rows.map((child) => expand(child, [...above, expression]));
    return { ...branch, children: await Promise.all(children) };
  } catch (error) {
    return { ...branch, error: reason(error) };
  }
}

/** @param {string} expression */
const pinnedKey = (expression) => `pinned ${expression}`;

/** @param {string} expression */
const fetchPinned = (expression) =>
  call("inspect", { expression, count: 0 }).then(
    async (row) => [await expand(row, [], pinnedKey(expression))],
    (error) => (reason(error), pinned.delete(expression), []),
  );

const fetchAll = latest(async () => {
  const rows = await call("objects").catch(reason);
  if (typeof rows === "string") return { rows: [], all: [], error: rows };
  const all = await Promise.all([
    ...rows.map((row) => expand(row, [])),
    ...[...pinned].map(fetchPinned),
  ]);
  return { rows, all: all.flat(), error: "" };
});

/** @param {Branch} branch */
function edit({ row, key }) {
  if (!row.editor || editing?.key === key) return;
  const editor = valueEditor(row, row.editor, (rows) => {
    if (editing?.box === editor.box) editing = undefined;
    draw();
    if (rows !== undefined)
      tree.focus(Math.max(0, Math.min(tree.position() + rows, tree.items.length - 1)));
  });
  editing = { key, ...editor };
  draw();
  editor.box.focus();
  if (editor.box instanceof HTMLInputElement) editor.box.select();
}

/**
 * @param {Branch} branch
 * @param {number} depth
 * @returns {import("./tree.js").Item[]}
 */
function items(branch, depth) {
  const { row, key, start, children, error } = branch;
  const isPinned = key !== row.expression;
  const remove = () =>
    isPinned ? (pinned.delete(row.expression), refresh()) : run(`delete ${key}`);
  // The second click of a double click would land on the next variable.
  const onclick = (/** @type {MouseEvent} */ { detail }) => detail < 2 && remove();
  const title = isPinned ? "Hide" : "Delete";
  const content = [
    h("span", row.is_private ? "name private" : "name", row.name),
    ...(editing?.key === key ? [editing.box, editing.list] : [h("span", "value", row.value)]),
    h("span", "type", row.type),
    depth === 0 && h("button", { className: "remove", tabIndex: -1, title, onclick }, "×"),
  ];
  const toggle = () => {
    flip(open, key);
    return refresh();
  };
  const item = {
    key,
    depth,
    content,
    className: `${row.is_changed ? "changed" : ""} ${row.editor ? "editable" : ""}`,
    title: `${row.type} ${row.expression}\n${row.value}`,
    ...(row.children > 0 && { isOpen: open.has(key), toggle }),
    ...(row.editor && { activate: () => edit(branch) }),
    ...(depth === 0 && { remove }),
  };
  /** @param {number} first */
  const turn = (first) => {
    starts.set(key, first);
    return refresh();
  };
  const below = { key: `${key} below`, depth: depth + 1 };
  const isPaged = children.length > 0 && (row.children > PAGE || start > 0);
  return [
    item,
    ...(error ? [{ ...below, title: error, content: [h("span", "error", error)] }] : []),
    ...(isPaged ? [pager(below, start, row.children, turn)] : []),
    ...children.flatMap((child) => items(child, depth + 1)),
  ];
}

function draw() {
  const isEmpty = session.status.can_rebuild
    ? "The objects were lost. Rebuild brings them back."
    : "Objects that you create appear here.";
  tree.show(
    branches.flatMap((branch) => items(branch, 0)),
    fault || isEmpty,
  );
  if (editing && !editing.box.isConnected) editing = undefined;
}

export async function refresh() {
  const fetched = await fetchAll();
  if (!fetched) return;
  [known, branches, fault] = [fetched.rows, fetched.all, fetched.error];
  byId("changes-cut").hidden = !session.status.are_changes_cut;
  draw();
  document.querySelectorAll("form.call").forEach((it) => it.dispatchEvent(new Event("variables")));
}

export const focusObjects = () => tree.focus();

/** @param {string} expression */
export async function reveal(expression) {
  const isShown = tree.items.some(({ key }) => key === expression);
  if (!isShown) pinned.add(expression);
  const key = isShown ? expression : pinnedKey(expression);
  open.add(key);
  await refresh();
  tree.current = key;
  tree.focus();
}
