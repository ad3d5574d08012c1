// The objects and the pointers between them, in columns by distance from the variables.

import { byId, count, fill, find, h, latest, svg } from "./dom.js";
import { reveal, variables } from "./inspector.js";
import { call } from "./session.js";

/** @typedef {import("./api.js").Graph} Graph */
/** @typedef {{x: number, y: number, height: number, ports: number}} Box */

const WIDTH = 190;
const LINE = 16;
const HEAD = 24;
const GAP = { x: 56, y: 18 };
const CHARACTERS = 26;
/** The tracks above the cards, for edges that pass a column. */
const LANE = { gap: 6, most: 8 };
const FIRST_NODES = 120;

const root = find("graph-root", HTMLSelectElement);
const zoom = find("graph-zoom", HTMLInputElement);
const ask = latest((/** @type {string} */ name) =>
  call("graph", { expression: name || null, count: wanted }),
);
let wanted = FIRST_NODES;

/** @param {string} text */
const clip = (text) => (text.length > CHARACTERS ? `${text.slice(0, CHARACTERS - 1)}…` : text);

/** @param {Graph["nodes"][number]} node */
const linesOf = ({ fields, more_fields }) =>
  more_fields > 0 ? [...fields, `… ${count(more_fields, "more value")}`] : fields;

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
  /** @type {Map<number, number>} */
  const parents = new Map();
  const pointers = nodes.map(() => 0);
  for (const { from, to } of edges) {
    if (from < to && !parents.has(to)) parents.set(to, from);
    pointers[from] = (pointers[from] ?? 0) + 1;
  }
  nodes.forEach((node, index) => {
    const parent = boxes[parents.get(index) ?? -1];
    const x = parent ? parent.x + WIDTH + GAP.x : 0;
    const y = Math.max(bottoms.get(x) ?? 0, parent?.y ?? 0);
    const ports = linesOf(node).length;
    const height = HEAD + (ports + (pointers[index] ?? 0) + Number(node.is_cut)) * LINE + 8;
    bottoms.set(x, y + height + GAP.y);
    boxes.push({ x, y, height, ports });
  });
  return boxes;
}

/**
 * An edge to the next column, the last or its own, which stays in the gap between them.
 * @param {Box} source
 * @param {number} y
 * @param {Box} target
 */
function curve(source, y, target) {
  const [x1, bend1] = target.x < source.x ? [source.x, -GAP.x] : [source.x + WIDTH, GAP.x];
  const [x2, bend2] = target.x > source.x ? [target.x, -GAP.x] : [target.x + WIDTH, GAP.x];
  const y2 = target.y + HEAD / 2;
  return `M${x1} ${y}C${x1 + bend1 * 0.7} ${y} ${x2 + bend2 * 0.7} ${y2} ${x2} ${y2}`;
}

/**
 * Any other edge goes up a gap, over the cards and down a gap, so that no card hides it.
 * @param {Box} source
 * @param {number} y
 * @param {Box} target
 * @param {number} lane
 */
function detour(source, y, target, lane) {
  const [start, aside] = [source.x + WIDTH, 12 + 2 * lane];
  const over = `H${start + aside}V${-LANE.gap * (lane + 2)}H${target.x - aside}`;
  return `M${start} ${y}${over}V${target.y + HEAD / 2}H${target.x}`;
}

/**
 * A pointer's line in its owner, and its arrow.
 * @param {Graph["edges"][number]} edge
 * @param {Box[]} boxes
 * @param {Map<number, number>} lanes By the target of the edges that take each.
 */
function arrow({ from, to, label }, boxes, lanes) {
  const [source, target] = [boxes[from], boxes[to]];
  if (!source || !target) return [];
  const y = source.y + HEAD + (source.ports++ + 0.75) * LINE;
  const isFar = Math.abs(target.x - source.x) > WIDTH + GAP.x;
  if (isFar && !lanes.has(to)) lanes.set(to, lanes.size % LANE.most);
  const d = isFar ? detour(source, y, target, lanes.get(to) ?? 0) : curve(source, y, target);
  return [
    svg("path", {
      d,
      class: target.x > source.x ? "edge" : "edge back",
      "marker-end": "url(#head)",
    }),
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
function card(node, { x, y, height }) {
  const { expression, name, type, is_cut } = node;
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
    ...linesOf(node).map((line, at) =>
      svg("text", { x: 8, y: HEAD + (at + 1) * LINE }, clip(line)),
    ),
    is_cut && svg("text", { x: 8, y: height - 8, class: "cut" }, "… more pointers"),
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
  /** @type {Map<number, number>} */
  const lanes = new Map();
  const arrows = graph.edges.map((edge) => arrow(edge, boxes, lanes));
  const [left, top] = [GAP.x / 2 + 4, GAP.y + LANE.gap * Math.min(lanes.size, LANE.most)];
  const width = left + boxes.reduce((most, { x }) => Math.max(most, x), 0) + WIDTH + GAP.x;
  const height = top + boxes.reduce((most, box) => Math.max(most, box.y + box.height), 0) + GAP.y;
  const marker = {
    id: "head",
    viewBox: "0 0 8 8",
    refX: 8,
    refY: 4,
    markerWidth: 6,
    markerHeight: 6,
    orient: "auto",
  };
  const picture = svg(
    "svg",
    { viewBox: `${-left} ${-top} ${width} ${height}`, "aria-label": "Object graph" },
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
  byId("graph-more").hidden = !graph.is_cut;
  applyZoom();
}

root.onchange = () => ((wanted = FIRST_NODES), showGraph());
byId("graph-more").onclick = () => ((wanted *= 2), showGraph());
zoom.oninput = applyZoom;
