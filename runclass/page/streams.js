// The streams that no module can load, shown from their own schema. Only open rows are fetched.

import { byId, h, latest } from "./dom.js";
import { call, session } from "./session.js";
import { PAGE, Tree, pager } from "./tree.js";

/** @typedef {import("./api.js").StreamRow} StreamRow */
/** @typedef {import("./tree.js").Item} Item */

const tree = new Tree(byId("streams"));
/** @type {Map<string, boolean>} Whether a row is open, once it has been clicked. */
const toggled = new Map();
/** @type {Map<string, number>} */
const starts = new Map();
/** @type {Map<string, StreamRow[]>} By the request, since a stream never changes. */
const fetched = new Map();

/**
 * @param {number[]} path
 * @param {number} start
 * @param {number} count
 */
async function rowsUnder(path, start, count) {
  const request = `${path} ${start} ${count}`;
  const rows = fetched.get(request) ?? (await call("streams", { path, start, count }));
  fetched.set(request, rows);
  return rows;
}

/**
 * @param {StreamRow} row
 * @param {string} key
 * @param {number} depth
 * @returns {Promise<Item[]>}
 */
async function items({ name, type, value, children, path }, key, depth) {
  const content = [h("span", "name", name), h("span", "value", value), h("span", "type", type)];
  const item = { key, depth, content, title: `${type} ${name}\n${value}`.trim() };
  if (children === 0) return [item];
  // A stream and its first graph begin open.
  const isOpen = toggled.get(key) ?? (depth === 0 || (depth === 1 && path[1] === 0));
  const toggle = () => (toggled.set(key, !isOpen), showStreams());
  if (!isOpen) return [{ ...item, isOpen, toggle }];
  const start = starts.get(key) ?? 0;
  const turn = (/** @type {number} */ first) => (starts.set(key, first), showStreams());
  const rows = await rowsUnder(path, start, PAGE);
  const inner = await Promise.all(
    rows.map((row, at) => items(row, `${key}/${start + at}`, depth + 1)),
  );
  const place = { key: `${key} pages`, depth: depth + 1 };
  return [
    { ...item, isOpen, toggle },
    ...(children > PAGE ? [pager(place, start, children, turn)] : []),
    ...inner.flat(),
  ];
}

const fetchAll = latest(async () => {
  const streams = await rowsUnder([], 0, session.status.streams);
  return Promise.all(streams.map((row, at) => items(row, `${at}`, 0)));
});

export async function showStreams() {
  const all = await fetchAll();
  if (all) tree.show(all.flat(), "");
}
