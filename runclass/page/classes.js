// The classes by inheritance, and the search over them and their members.

import { byId, find, h, latest } from "./dom.js";
import { call } from "./session.js";
import { Tree, flip } from "./tree.js";

/** @typedef {import("./api.js").Listing} Listing */
/** @typedef {import("./tree.js").Item} Item */

/** The rows below the classes, by the kind of name that each holds. No class is named so. */
const GROUPS = { enum: "All enums", function: "All functions", variable: "All variables" };

/** How many more of a search's results are shown at a time. */
const RESULTS = 200;

const tree = new Tree(byId("classes"));
const search = find("search", HTMLInputElement);
const ask = latest((/** @type {string} */ text) => call("search", { text, count: wanted + 1 }));

/** @type {Map<string, Listing[]>} By the name of a base. The roots are under "". */
const derived = new Map();
/** @type {Set<string>} */
const closed = new Set();
/** @type {Listing[] | undefined} */
let found;
let wanted = RESULTS;
let chosen = "";

/** @param {string} name */
export const linkTo = (name) => `#${encodeURIComponent(name)}`;

/**
 * A type's text, as a link if something describes it.
 * @param {string} text
 * @param {string | null} name
 */
export const typeLink = (text, name) => (name ? h("a", { href: linkTo(name) }, text) : text);

/**
 * @param {Listing} listing
 * @param {string} key
 * @param {number} depth
 * @returns {Item}
 */
function item({ name, kind, doc, owner }, key, depth) {
  const label = owner ? name.slice(owner.length + 2) : name;
  const target = owner ? `${linkTo(owner)}/${encodeURIComponent(label)}` : linkTo(name);
  const content = [
    kind && h("span", { className: `kind ${kind}`, title: kind }, kind.charAt(0)),
    h("span", "name", label),
    owner && h("span", "type", owner),
  ];
  const className = name === chosen ? "chosen" : "";
  return {
    key,
    depth,
    content,
    className,
    title: `${name}\n${doc}`.trim(),
    ...(kind && { activate: () => (location.hash = target) }),
  };
}

/**
 * @param {string} base
 * @param {string} path
 * @param {number} depth
 * @returns {Item[]}
 */
function branch(base, path, depth) {
  return (derived.get(base) ?? []).flatMap((listing) => {
    const key = `${path}/${listing.name}`;
    if (!derived.has(listing.name)) return [item(listing, key, depth)];
    const isOpen = !closed.has(key);
    const toggle = () => {
      flip(closed, key);
      show();
    };
    return [
      { ...item(listing, key, depth), isOpen, toggle },
      ...(isOpen ? branch(listing.name, key, depth + 1) : []),
    ];
  });
}

function show() {
  if (!found) return tree.show(branch("", "", 0), "There are no classes.");
  const rows = found.slice(0, wanted).map((listing, at) => item(listing, `${at}`, 0));
  const content = [h("span", "", `Show more than these ${wanted}…`)];
  const activate = () => update(wanted + RESULTS);
  if (found.length > wanted)
    rows.push({ key: `${wanted}`, depth: 0, content, className: "more", activate });
  tree.show(rows, "Nothing has that in its name.");
}

/** @param {string} name */
export function markChosen(name) {
  chosen = name;
  show();
  if (!tree.element.contains(document.activeElement)) {
    tree.element.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }
}

/** @param {import("./api.js").Catalogue} catalogue */
export function showClasses({ classes: listings, globals }) {
  const names = new Set(listings.map(({ name }) => name));
  for (const [kind, name] of Object.entries(GROUPS)) {
    const members = globals.filter((listing) => listing.kind === kind);
    if (members.length === 0) continue;
    derived.set(name, members);
    closed.add(`/${name}`);
    listings.push({ name, kind: "", doc: "" });
  }
  for (const listing of listings) {
    const bases = (listing.bases ?? []).filter((base) => names.has(base));
    // A class is listed under one base only: with many interfaces, the rows would multiply.
    const base = bases[0] ?? "";
    if (!derived.get(base)?.push(listing)) derived.set(base, [listing]);
  }
  show();
}

async function update(count = RESULTS) {
  wanted = count;
  const text = search.value.trim();
  const answer = await ask(text);
  if (!answer) return;
  found = text ? answer : undefined;
  if (count === RESULTS) tree.current = "";
  show();
}

search.oninput = () => update();
search.addEventListener("keydown", async (event) => {
  if (event.key === "ArrowDown") {
    event.preventDefault();
    tree.focus();
  } else if (event.key === "Enter") {
    await update();
    tree.items[0]?.activate?.();
  }
});
