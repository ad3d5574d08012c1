// The form that calls one constructor, method or function, by writing its statement.

import { isLiteral, literal, quote } from "./api.js";
import { typeLink } from "./classes.js";
import { fill, h } from "./dom.js";
import { variables } from "./inspector.js";
import { run } from "./session.js";

/** @typedef {import("./api.js").Callable} Callable */
/** @typedef {import("./api.js").Description} Description */
/** @typedef {import("./api.js").Parameter} Parameter */

let lists = 0;

/** @param {string} type */
const variablesOf = (type) =>
  variables()
    .filter(({ classes }) => classes.includes(type))
    .map(({ name }) => name);

/** @param {string} name */
const variable = (name) => variables().find((it) => it.name === name);

/**
 * A text box that suggests values, which are looked up as it gets the focus.
 * @param {string} label
 * @param {import("./dom.js").Child[]} notes
 * @param {Partial<HTMLInputElement>} properties
 * @param {() => string[]} suggest
 */
function entry(label, notes, properties, suggest = () => []) {
  const list = h("datalist", { id: `suggestions-${++lists}` });
  const input = h("input", { autocomplete: "off", spellcheck: false, ...properties });
  input.setAttribute("list", list.id);
  input.onfocus = () => fill(list, ...suggest().map((value) => h("option", { value })));
  return {
    input,
    element: h("label", {}, h("span", "mono", label), input, h("span", "type", ...notes), list),
  };
}

/**
 * @param {Parameter} parameter
 * @param {number} at
 */
function parameterEntry(parameter, at) {
  const { name, type, link, target, choices, numbers } = parameter;
  const [names, zeros] = [numbers, numbers.map(() => "0")].map(
    (it) => it.length > 0 && `{${it.join(", ")}}`,
  );
  const notes = [typeLink(type, link), zeros && `, such as ${zeros}`];
  const required = parameter.default === null && !parameter.is_text;
  const properties = { name, required, placeholder: parameter.default ?? (names || "") };
  const suggest = () => [...choices, ...variablesOf(target)];
  return { parameter, ...entry(name || `#${at + 1}`, notes, properties, suggest) };
}

/**
 * A variable's name, such as `body` for `CreateBody` and `world` for `b2World`.
 * @param {string} source
 */
function stemOf(source) {
  const words = source.replace(/<.*/, "").match(/[A-Z]?[a-z]{2,}/g) ?? [];
  const word = words.at(-1)?.toLowerCase() ?? "operator";
  return word === "operator" ? "it" : word;
}

/**
 * What the server is likely to make of `wanted`, since it never replaces a variable.
 * @param {string} wanted
 */
function unused(wanted) {
  let name = wanted;
  for (let number = 2; variable(name); number += 1) name = `${wanted.replace(/\d+$/, "")}${number}`;
  return name;
}

/**
 * What was typed for a string is that string, unless it is in quotes or names a string variable.
 * @param {Parameter} parameter
 * @param {string} typed
 */
function argument(parameter, typed) {
  if (typed === "" && parameter.default !== null) return "default";
  const isWritten = typed === "nullptr" || variablesOf(parameter.target).includes(typed);
  return parameter.is_text && !isWritten ? literal(typed) : typed;
}

/**
 * Whether a constructor's one argument might be taken for an object to copy.
 * @param {Description} owner
 * @param {string} value
 */
function mayBeCopied(owner, value) {
  if (value.startsWith("{")) return owner.constructors.some((it) => it.parameters.length > 1);
  if (isLiteral(value) || /^-?[\d.]+$/.test(value)) return false;
  return variable(value.replace(/^&/, ""))?.classes.includes(owner.name) ?? true;
}

/**
 * The call of this very overload.
 * @param {Description} owner
 * @param {Callable} callable
 * @param {string} receiver
 * @param {string[]} values
 */
function callText(owner, callable, receiver, values) {
  const { name, selector, contested } = callable;
  const isConstructor = owner.constructors.includes(callable);
  const given = values.slice(0, values.findLastIndex((it) => it !== "default") + 1);

  const qualified = callable.owner ? `${callable.owner}::${name}` : name;
  const isHidden = owner.methods.some((it) => it.name === name && it.owner !== callable.owner);
  // A derived class may hide the name too.
  const isDerived = (variable(receiver)?.classes[0] ?? owner.name) !== owner.name;
  const isOwn = callable.owner === owner.name || !isHidden;
  const method = `${receiver}.${isOwn && (callable.is_virtual || !isDerived) ? name : qualified}`;
  const callee = isConstructor ? owner.name : callable.needs_object ? method : qualified;

  const isContested =
    contested.includes(given.length) ||
    given.includes("default") ||
    (isConstructor && given.length === 1 && mayBeCopied(owner, given[0] ?? ""));
  return `${callee}${selector && isContested ? `[${quote(selector)}]` : ""}(${given.join(", ")})`;
}

/**
 * @param {Description} owner
 * @param {Callable} callable
 */
export function callForm(owner, callable) {
  const receivers = () => variablesOf(owner.name);
  const receiver = entry(
    "this",
    [typeLink(owner.name, owner.name)],
    { name: "this", required: true },
    receivers,
  );
  const parameters = callable.parameters.map(parameterEntry);
  const result = entry("keep as", ["a new variable"], { name: "keep as" });
  const preview = h("code", "quiet");

  const keepAs = () => (callable.gives_object && result.input.value.trim()) || undefined;
  const statement = () => {
    const values = parameters.map(({ parameter, input }) => argument(parameter, input.value));
    return callText(owner, callable, receiver.input.value, values);
  };
  const showPreview = () => {
    const name = keepAs();
    preview.textContent = `${name ? `${unused(name)} = ` : ""}${statement()}`;
  };
  const followVariables = () => {
    if (!receiver.input.value) receiver.input.value = receivers().at(-1) ?? "";
    if (document.activeElement !== result.input) result.input.value = unused(result.input.value);
    showPreview();
  };
  result.input.value = stemOf(callable.name);
  followVariables();

  const verb = owner.constructors.includes(callable) ? "Create" : "Call";
  const form = h(
    "form",
    "call",
    callable.needs_object && receiver.element,
    ...parameters.map(({ element }) => element),
    callable.gives_object && result.element,
    h("div", "submit", h("button", "primary", verb), preview),
  );
  // Tab goes from box to box.
  form.querySelectorAll("a").forEach((link) => (link.tabIndex = -1));
  form.addEventListener("variables", followVariables);
  form.oninput = showPreview;
  form.onsubmit = (event) => {
    event.preventDefault();
    return run(statement(), keepAs());
  };
  return form;
}
