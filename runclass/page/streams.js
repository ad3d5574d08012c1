// Opens .ust files. One that no module can load is shown from its own schema.

import { post } from "./api.js";
import { announceChange, print } from "./console.js";
import { byId, count, h } from "./dom.js";
import { PAGE, Tree, flip, pager } from "./tree.js";

/** @typedef {{name: string, reason: string, leaves: [string, string][], total: number}} Stream */
/** @typedef {{value: string, children: Map<string, Branch>}} Branch */

const tree = new Tree(byId("streams"));
/** @type {Set<string>} */
const open = new Set();
/** @type {Map<string, number>} */
const starts = new Map();
/** @type {[string, Branch][]} */
const streams = [];

/** One step of a path: an index or a key in brackets, or a field's name. */
const STEP = /\[(?:"(?:\\.|[^"\\])*"|[^\]])*\]|[^.[]+/g;

/**
 * @param {Stream} stream
 * @returns {Branch}
 */
function nest({ leaves, total }) {
  const cut = total > leaves.length ? `the first ${leaves.length.toLocaleString("en")} of ` : "";
  /** @type {Branch} */
  const root = { value: `${cut}${count(total, "value")}`, children: new Map() };
  for (const [path, value] of leaves) {
    let branch = root;
    for (const step of path.match(STEP) ?? []) {
      const child = branch.children.get(step) ?? { value: "", children: new Map() };
      branch.children.set(step, child);
      branch = child;
    }
    branch.value = value;
  }
  return root;
}

/**
 * @param {[string, Branch]} named
 * @param {string} key
 * @param {number} depth
 * @returns {import("./tree.js").Item[]}
 */
function items([name, { value, children }], key, depth) {
  const item = { key, depth, content: [h("span", "name", name), h("span", "value", value)] };
  if (children.size === 0) return [item];
  const toggle = () => {
    flip(open, key);
    show();
  };
  if (!open.has(key)) return [{ ...item, isOpen: false, toggle }];
  const start = starts.get(key) ?? 0;
  /** @param {number} first */
  const turn = (first) => {
    starts.set(key, first);
    show();
  };
  const place = { key: `${key} pages`, depth: depth + 1 };
  return [
    { ...item, isOpen: true, toggle },
    ...(children.size > PAGE ? [pager(place, start, children.size, turn)] : []),
    ...[...children]
      .slice(start, start + PAGE)
      .flatMap((child) => items(child, `${key}/${child[0]}`, depth + 1)),
  ];
}

const show = () =>
  tree.show(
    streams.flatMap((stream, at) => items(stream, `${at}`, 0)),
    "",
  );

/**
 * Opens `file`, or with none fetches the streams that are open. Tells whether there is a new one.
 * @param {File} [file]
 */
export async function openStream(file) {
  const shown = streams.length;
  /** @type {Stream[]} */
  const all = await post(
    "streams",
    file && { body: file, headers: { "X-Name": file.name.replace(/[^\w.]/g, "_") } },
  );
  for (const stream of all.slice(streams.length)) {
    open.add(`${streams.length}`).add(`${streams.length}/graph 1`);
    streams.push([stream.name, nest(stream)]);
    print("output", `${stream.name} is shown as data: ${stream.reason}`);
  }
  byId("tab-streams").hidden = streams.length === 0;
  show();
  if (file && streams.length === shown) print("result", `opened ${file.name}`);
  if (file) announceChange();
  return streams.length > shown;
}
