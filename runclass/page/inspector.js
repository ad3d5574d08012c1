// The variables and what they hold. Only open rows are fetched, a page of each at a time.

import { call } from "./api.js";
import { run } from "./console.js";
import { byId, h, latest } from "./dom.js";
import { PAGE, Tree, flip, pager } from "./tree.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {{row: Row, start: number, children: Branch[]}} Branch */

const tree = new Tree(byId("objects"));

/** @type {Set<string>} Expressions, as are the keys below. */
const open = new Set();
/** @type {Set<string>} Objects that the graph has asked to show beside the variables. */
const pinned = new Set();
/** @type {Map<string, number>} */
const starts = new Map();
/** @type {Map<string, string>} What each row held when it was last shown. */
let seen = new Map();
/** @type {Set<string>} */
let changed = new Set();
let hasRun = false;
/** @type {Row[]} */
let known = [];

export const variables = () => known;

/**
 * @param {Row} row
 * @returns {Promise<Branch>}
 */
async function expand(row) {
  const { expression } = row;
  const start = Math.min(starts.get(expression) ?? 0, Math.max(0, row.children - 1));
  if (!open.has(expression) || row.children === 0) return { row, start, children: [] };
  const { rows } = await call("inspect", { expression, start, count: PAGE }).catch((error) => {
    open.delete(expression);
    throw error;
  });
  return { row, start, children: await Promise.all(rows.map(expand)) };
}

/** @param {string} expression */
const fetchPinned = (expression) =>
  call("inspect", { expression, count: 0 }).then(
    (row) => [row],
    () => (pinned.delete(expression), []),
  );

const fetchAll = latest(async () => {
  known = await call("objects");
  const extra = await Promise.all([...pinned].map(fetchPinned));
  return Promise.all([...known, ...extra.flat()].map(expand));
});

/**
 * @param {HTMLElement} element
 * @param {Row} row
 */
function edit(element, row) {
  const shown = element.querySelector(".value");
  const input = h("input", {
    className: "value",
    value: row.value,
    ariaLabel: `Value of ${row.name}`,
    spellcheck: false,
  });
  if (!shown || shown instanceof HTMLInputElement) return;
  shown.replaceWith(input);
  input.select();
  input.onblur = () => input.replaceWith(shown);
  input.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.stopPropagation();
    element.focus();
    if (event.key === "Enter" && input.value !== row.value)
      run(`${row.expression} = ${input.value}`);
  };
}

/**
 * @param {Branch} branch
 * @param {number} depth
 * @returns {import("./tree.js").Item[]}
 */
function items({ row, start, children }, depth) {
  const key = row.expression;
  const remove = () => (pinned.delete(key) ? refresh() : run(`delete ${key}`));
  const content = [
    h("span", row.is_private ? "name private" : "name", row.name),
    h("span", "value", row.value),
    h("span", "type", row.type),
    depth === 0 &&
      h("button", { className: "remove", tabIndex: -1, title: "Delete", onclick: remove }, "×"),
  ];
  const toggle = () => {
    flip(open, key);
    return refresh();
  };
  const item = {
    key,
    depth,
    content,
    className: `${changed.has(key) ? "changed" : ""} ${row.is_editable ? "editable" : ""}`,
    title: `${row.type} ${key}\n${row.value}`,
    ...(row.children > 0 && { isOpen: open.has(key), toggle }),
    ...(row.is_editable && {
      activate: (/** @type {HTMLElement} */ element) => edit(element, row),
    }),
    ...(depth === 0 && { remove }),
  };
  /** @param {number} first */
  const turn = (first) => {
    starts.set(key, first);
    return refresh();
  };
  const isPaged = children.length > 0 && row.children > PAGE;
  const paging = isPaged
    ? [pager({ key: `${key} pages`, depth: depth + 1 }, start, row.children, turn)]
    : [];
  return [item, ...paging, ...children.flatMap((child) => items(child, depth + 1))];
}

/**
 * Notes what each row holds, and whether it or any row under it holds something new.
 * @param {Branch} branch
 * @param {Map<string, string>} now
 * @returns {boolean}
 */
function compare({ row, children }, now) {
  const held = `${row.value} ${row.stamp}`;
  now.set(row.expression, held);
  const isNew =
    children.map((child) => compare(child, now)).includes(true) ||
    (seen.get(row.expression) ?? held) !== held;
  if (isNew) changed.add(row.expression);
  return isNew;
}

export async function refresh(followsStatement = false) {
  hasRun ||= followsStatement;
  const branches = await fetchAll();
  if (!branches) return;
  if (hasRun) changed = new Set(known.map(({ name }) => name).filter((name) => !seen.has(name)));
  hasRun = false;
  /** @type {Map<string, string>} */
  const now = new Map();
  branches.forEach((branch) => compare(branch, now));
  seen = now;
  tree.show(
    branches.flatMap((branch) => items(branch, 0)),
    "Objects that you create appear here.",
  );
}

export const focusObjects = () => tree.focus();

/** @param {string} expression */
export async function reveal(expression) {
  if (!seen.has(expression)) pinned.add(expression);
  open.add(expression);
  await refresh();
  tree.current = expression;
  tree.focus();
}
