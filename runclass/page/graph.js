// The objects and the pointers between them, in columns by distance from the variables.

import { call } from "./api.js";
import { byId, count, fill, find, h, latest, svg } from "./dom.js";
import { reveal, variables } from "./inspector.js";

/** @typedef {import("./api.js").Graph} Graph */
/** @typedef {{x: number, y: number, height: number, ports: number}} Box */

const WIDTH = 190;
const LINE = 16;
const HEAD = 24;
const GAP = { x: 56, y: 18 };
const CHARACTERS = 26;

const root = find("graph-root", HTMLSelectElement);
const zoom = find("graph-zoom", HTMLInputElement);
const ask = latest((/** @type {string} */ name) => call("graph", name ? { expression: name } : {}));

/** @param {string} text */
const clip = (text) => (text.length > CHARACTERS ? `${text.slice(0, CHARACTERS - 1)}…` : text);

/**
 * Puts each object one column right of the first that points to it. Nodes come breadth first.
 * @param {Graph} graph
 * @returns {Box[]}
 */
function layOut({ nodes, edges }) {
  /** @type {Box[]} */
  const boxes = [];
  /** @type {Map<number, number>} */
  const bottoms = new Map();
  nodes.forEach((node, index) => {
    const parent = boxes[edges.find(({ from, to }) => to === index && from < index)?.from ?? -1];
    const x = parent ? parent.x + WIDTH + GAP.x : GAP.y;
    const y = Math.max((bottoms.get(x) ?? 0) + GAP.y, parent?.y ?? 0);
    const lines = node.fields.length + edges.filter(({ from }) => from === index).length;
    const height = HEAD + lines * LINE + 8;
    bottoms.set(x, y + height);
    boxes.push({ x, y, height, ports: node.fields.length });
  });
  return boxes;
}

/**
 * A pointer's line in its owner, and its arrow.
 * @param {Graph["edges"][number]} edge
 * @param {Box[]} boxes
 */
function arrow({ from, to, label }, boxes) {
  const [source, target] = [boxes[from], boxes[to]];
  if (!source || !target) return [];
  const y = source.y + HEAD + (source.ports++ + 0.75) * LINE;
  const isForward = target.x > source.x;
  const isBack = target.x < source.x;
  const [x1, bend1] = isBack ? [source.x, -GAP.x] : [source.x + WIDTH, GAP.x];
  const [x2, bend2] = isForward ? [target.x, -GAP.x] : [target.x + WIDTH, GAP.x];
  const y2 = target.y + HEAD / 2;
  const d = `M${x1} ${y}C${x1 + bend1 * 0.7} ${y} ${x2 + bend2 * 0.7} ${y2} ${x2} ${y2}`;
  return [
    svg("path", { d, class: isForward ? "edge" : "edge back", "marker-end": "url(#head)" }),
    svg(
      "text",
      { x: source.x + 8, y: y + 4, class: "port" },
      label.length > CHARACTERS ? `…${label.slice(1 - CHARACTERS)}` : label,
    ),
  ];
}

/**
 * @param {Graph["nodes"][number]} node
 * @param {Box} box
 */
function card({ expression, name, type, fields }, { x, y, height }) {
  const element = svg(
    "g",
    {
      class: name ? "node named" : "node",
      transform: `translate(${x} ${y})`,
      tabindex: 0,
      role: "button",
    },
    svg("title", {}, `${type} ${expression}`),
    svg("rect", { width: WIDTH, height, rx: 6 }),
    svg("path", { d: `M0 ${HEAD}h${WIDTH}` }),
    svg("text", { x: 8, y: 16, class: "heading" }, clip(name ? `${name}: ${type}` : type)),
    ...fields.map((field, at) => svg("text", { x: 8, y: HEAD + (at + 1) * LINE }, clip(field))),
  );
  element.onclick = () => reveal(expression);
  element.onkeydown = ({ key }) => (key === "Enter" ? reveal(expression) : undefined);
  return element;
}

function applyZoom() {
  const picture = byId("graph").querySelector("svg");
  picture?.setAttribute("width", `${(picture.viewBox.baseVal.width * zoom.valueAsNumber) / 100}`);
}

export async function showGraph() {
  const names = variables().map(({ name }) => name);
  const chosen = names.includes(root.value) ? root.value : "";
  fill(
    root,
    ...["", ...names].map((value) =>
      h("option", { value, selected: value === chosen }, value || "all variables"),
    ),
  );
  const graph = await ask(chosen);
  if (!graph) return;
  const boxes = layOut(graph);
  const width = Math.max(0, ...boxes.map(({ x }) => x)) + WIDTH + GAP.x;
  const height = Math.max(0, ...boxes.map((box) => box.y + box.height)) + GAP.y;
  const marker = {
    id: "head",
    viewBox: "0 0 8 8",
    refX: 8,
    refY: 4,
    markerWidth: 6,
    markerHeight: 6,
    orient: "auto",
  };
  const arrows = graph.edges.map((edge) => arrow(edge, boxes));
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-label": "Object graph" },
    svg("marker", marker, svg("path", { d: "M0 0 8 4 0 8z" })),
    ...arrows.map(([line]) => line),
    ...graph.nodes.map((node, at) => boxes[at] && card(node, boxes[at])),
    ...arrows.map(([, label]) => label),
  );
  fill(
    byId("graph"),
    boxes.length ? picture : h("p", "empty", "Create an object to see what it points to."),
  );
  byId("graph-note").textContent =
    `${graph.is_cut ? "The nearest " : ""}${count(boxes.length, "object")}`;
  applyZoom();
}

root.onchange = showGraph;
zoom.oninput = applyZoom;
