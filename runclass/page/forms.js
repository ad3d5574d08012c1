// The form that calls one constructor, method or function, by writing its statement.

import { quote } from "./api.js";
import { run } from "./console.js";
import { fill, h } from "./dom.js";
import { variables } from "./inspector.js";

/** @typedef {import("./api.js").Parameter} Parameter */

let lists = 0;

/** @param {string} type */
const variablesOf = (type) =>
  variables()
    .filter(({ classes }) => classes.includes(type))
    .map(({ name }) => name);

/**
 * A text box that suggests values, which are looked up as it gets the focus.
 * @param {string} label
 * @param {string} note
 * @param {Partial<HTMLInputElement>} properties
 * @param {() => string[]} suggest
 */
function entry(label, note, properties, suggest = () => []) {
  const list = h("datalist", { id: `suggestions-${++lists}` });
  const input = h("input", { autocomplete: "off", spellcheck: false, ...properties });
  input.setAttribute("list", list.id);
  input.onfocus = () => fill(list, ...suggest().map((value) => h("option", { value })));
  return {
    input,
    element: h("label", {}, h("span", "mono", label), input, h("span", "type", note), list),
  };
}

/**
 * A name that no variable has, such as `body` for `CreateBody` and `world` for `b2World`.
 * @param {string} source
 */
function freshName(source) {
  const words = source.replace(/<.*/, "").match(/[A-Z]?[a-z]{2,}/g) ?? [];
  const word = words.at(-1)?.toLowerCase() ?? "";
  const stem =
    /^(|new|delete|for|try|using|assert|class|struct|enum|const|int|long|short|char|bool|float|double|true|false|operator)$/.test(
      word,
    )
      ? "it"
      : word;
  const taken = new Set(variables().map(({ name }) => name));
  let name = stem;
  for (let number = 2; taken.has(name); number += 1) name = `${stem}${number}`;
  return name;
}

/**
 * What was typed for a string is that string, unless it is in quotes or names a string variable.
 * @param {Parameter} parameter
 * @param {string} typed
 */
function argument(parameter, typed) {
  const isWritten = /^".*"$|^nullptr$/.test(typed) || variablesOf(parameter.target).includes(typed);
  return parameter.is_text && !isWritten ? quote(typed) : typed;
}

/**
 * @param {import("./api.js").Description} owner
 * @param {import("./api.js").Callable} callable
 */
export function callForm(owner, callable) {
  const isConstructor = owner.constructors.includes(callable);
  const receivers = () => variablesOf(owner.name);
  const receiver = entry(
    "this",
    owner.name,
    { name: "this", required: true, value: receivers().at(-1) ?? "" },
    receivers,
  );
  const parameters = callable.parameters.map((parameter, at) => {
    const { name, type, target, choices } = parameter;
    const isRequired = parameter.default === null && !parameter.is_text;
    const properties = { name, required: isRequired, placeholder: parameter.default ?? "" };
    return {
      parameter,
      ...entry(name || `#${at + 1}`, type, properties, () => [...choices, ...variablesOf(target)]),
    };
  });
  const suggestedName = () => (callable.gives_object ? freshName(callable.name) : "");
  const result = entry("keep as", "a variable", { name: "keep as", value: suggestedName() });

  const statement = () => {
    const given = parameters.findLastIndex(
      ({ parameter, input }) => input.value || parameter.default === null,
    );
    const values = parameters
      .slice(0, given + 1)
      .map(({ parameter, input }) =>
        input.value || parameter.default === null
          ? argument(parameter, input.value)
          : parameter.default,
      );
    const isHidden =
      callable.owner !== owner.name &&
      owner.methods.some((it) => it.name === callable.name && it.owner === owner.name);
    const qualified = callable.owner ? `${callable.owner}::${callable.name}` : callable.name;
    const method = `${receiver.input.value}.${isHidden ? qualified : callable.name}`;
    const callee = isConstructor ? owner.name : callable.needs_object ? method : qualified;
    return `${result.input.value && `${result.input.value} = `}${callee}(${values.join(", ")})`;
  };

  const preview = h("code", "quiet", statement());
  const form = h(
    "form",
    "call",
    callable.needs_object && receiver.element,
    ...parameters.map(({ element }) => element),
    callable.gives_object && result.element,
    h("div", "submit", h("button", "primary", isConstructor ? "Create" : "Call"), preview),
  );
  form.oninput = () => (preview.textContent = statement());
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await run(statement())) result.input.value = suggestedName();
    preview.textContent = statement();
  };
  return form;
}
