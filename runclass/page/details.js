// One class, enum or function: its docs and members, and its layout in memory.

import { linkTo, typeLink } from "./classes.js";
import { byId, count, fill, h, latest } from "./dom.js";
import { callForm } from "./forms.js";
import { call } from "./session.js";

/** @typedef {import("./api.js").Description} Description */
/** @typedef {import("./api.js").Callable} Callable */
/** @typedef {import("./api.js").Field} Field */
/** @typedef {import("./dom.js").Child} Child */

/** The number of colours that style.css has for fields. */
const HUES = 6;

const ask = latest((/** @type {string} */ name) => call("describe", { name }));

/** @param {string} doc */
const firstLine = (doc) => doc.split(/\n\n|(?<=\.)\s/)[0];

/**
 * A doc comment, with Doxygen's `@param name` and `@return` set off.
 * @param {string} doc
 */
function paragraph(doc) {
  const parts = doc.split(/^\s*[@\\](?:param(?:\[.*?\])? +)?(\w+)/m);
  return doc && h("p", "doc", ...parts.map((part, at) => (at % 2 ? h("code", {}, part) : part)));
}

/**
 * @param {string} title
 * @param {string[]} names
 */
const links = (title, names) =>
  names.length > 0 &&
  h(
    "p",
    "links",
    h("span", "quiet", title),
    ...names.map((name) => h("a", { href: linkTo(name) }, name)),
  );

/** @param {Description} it */
function heading(it) {
  const facts = [it.size > 0 && `${count(it.size, "byte")}, aligned to ${it.align}`, it.source];
  return [
    h("h2", "title", h("span", "quiet", `${it.kind} `), it.name),
    h("p", "quiet", facts.filter(Boolean).join(" · ")),
  ];
}

/**
 * The signature, less its class, with the name made to stand out.
 * @param {Callable} it
 */
function signature(it) {
  const qualified = it.owner ? `${it.owner}::${it.name}` : it.name;
  const at = it.signature.indexOf(`${qualified}(`);
  if (at < 0) return h("code", {}, it.signature);
  return h(
    "code",
    {},
    it.signature.slice(0, at),
    h("b", {}, it.name),
    it.signature.slice(at + qualified.length),
  );
}

/**
 * @param {Description} owner
 * @param {Callable} it
 */
function member(owner, it) {
  const tags = [it.access !== "public" && it.access, it.unavailable && "not callable"];
  const summary = h(
    "summary",
    {},
    signature(it),
    ...tags.map((tag) => tag && h("span", "tag", tag)),
  );
  summary.append(h("span", "brief", firstLine(it.doc)));
  const details = h("details", it.unavailable ? "member unavailable" : "member", summary);
  details.dataset.name = it.name;
  details.ontoggle = () => {
    while (summary.nextSibling) summary.nextSibling.remove();
    if (!details.open) return;
    const reason =
      it.unavailable && h("p", "quiet", `It cannot be called, because ${it.unavailable}.`);
    const body = h("div", "body", paragraph(it.doc), reason || callForm(owner, it));
    details.append(body);
    body.querySelector("input")?.focus();
  };
  return details;
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
const section = (title, children) =>
  children.length > 0 && h("section", {}, h("h3", {}, title), ...children);

/**
 * @param {string} title
 * @param {{name: string, cells: Child[], doc: string}[]} rows
 */
function table(title, rows) {
  const lines = rows.map(({ name, cells, doc }) => {
    const line = h(
      "tr",
      {},
      h("th", "mono", name),
      ...cells.map((it) => h("td", "mono", it)),
      h("td", "quiet", doc),
    );
    line.dataset.name = name;
    return line;
  });
  return rows.length > 0 && section(title, [h("table", {}, ...lines)]);
}

/** @param {Description} it */
function classPane(it) {
  const owners = [...new Set(it.methods.map(({ owner }) => owner))];
  /** @param {string} owner */
  const title = (owner) => (!owner ? "Overloads" : owner === it.name ? "Methods" : `From ${owner}`);
  /** @param {Callable[]} callables */
  const members = (callables) => callables.map((callable) => member(it, callable));
  const fields = it.fields.filter(({ access }) => access);
  return [
    ...heading(it),
    paragraph(it.doc),
    links("Bases", it.bases),
    links("Derived", it.derived),
    section("Constructors", members(it.constructors)),
    ...owners.map((owner) =>
      section(title(owner), members(it.methods.filter((method) => method.owner === owner))),
    ),
    table(
      "Fields",
      fields.map((field) => ({
        ...field,
        cells: [typeLink(field.type, field.link), field.access],
      })),
    ),
    table(
      "Values",
      it.constants.map((constant) => ({ ...constant, cells: [constant.type, constant.value] })),
    ),
  ];
}

/**
 * The fields in order of address, with the gaps between them.
 * @param {Description} it
 * @returns {Pick<Field, "name" | "offset" | "size" | "type" | "owner" | "bits">[]}
 */
function withPadding(it) {
  const last = { name: "", offset: it.size, size: 0, type: "", owner: "", bits: null };
  let end = 0;
  return [...it.fields.toSorted((a, b) => a.offset - b.offset), last].flatMap((field) => {
    const gap = { ...last, offset: end, size: field.offset - end };
    end = Math.max(end, field.offset + field.size);
    return [gap, field].filter((part) => part.name || part.size > 0);
  });
}

/** @param {Description} it */
function layoutPane(it) {
  if (!it.fields.length) return [...heading(it), h("p", "empty", "It has no fields.")];
  const parts = withPadding(it);
  const hue = (/** @type {number} */ at) => (parts[at]?.name ? `hue${at % HUES}` : "padding");
  const bar = parts.map(({ name, size, offset }, at) => {
    const block = h("span", {
      className: hue(at),
      title: `${name || "padding"}: ${count(size, "byte")} at ${offset}`,
    });
    block.style.flexGrow = `${size}`;
    return block;
  });
  const rows = parts.map(({ name, offset, size, type, owner, bits }, at) =>
    h(
      "tr",
      name ? "" : "quiet",
      h("td", "number", `${offset}`),
      h("td", "number", bits ? `${bits} bit` : `${size}`),
      h("td", "mono", h("span", `swatch ${hue(at)}`), name || "padding"),
      h("td", "mono", type),
      h("td", "quiet", owner === it.name ? "" : owner),
    ),
  );
  const head = ["Offset", "Size", "Field", "Type", "Base"].map((text, at) =>
    h("th", at < 2 ? "number" : "", text),
  );
  return [
    ...heading(it),
    h("div", "bytes", ...bar),
    h("table", {}, h("tr", "quiet", ...head), ...rows),
  ];
}

/**
 * @param {string} name
 * @param {string} [memberName] A member to go to.
 */
export async function showDetails(name, memberName) {
  const description = await ask(name);
  if (!description) return;
  const pane = byId("pane-class");
  fill(pane, ...classPane(description));
  fill(byId("pane-layout"), ...layoutPane(description));
  pane.scrollTop = 0;
  const wanted = memberName && pane.querySelector(`[data-name="${CSS.escape(memberName)}"]`);
  if (wanted instanceof HTMLDetailsElement) wanted.open = true;
  if (wanted) wanted.scrollIntoView();
}
