// Builds elements. Strings become text nodes, so nothing from a library is ever read as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties A string is the class.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const given = typeof properties === "string" ? { className: properties } : properties;
  const element = Object.assign(document.createElement(tag), given);
  fill(element, ...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, `${value}`));
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children, leaving out the absent ones.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * @template {Element} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function find(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Has a button open a file chooser.
 * @param {string} button
 * @param {string} chooser
 * @param {(files: File[]) => unknown} use
 */
export function onFiles(button, chooser, use) {
  const input = find(chooser, HTMLInputElement);
  byId(button).onclick = () => input.click();
  input.onchange = () => {
    const files = [...(input.files ?? [])];
    input.value = "";
    return use(files);
  };
}

/**
 * Wraps `ask` so that an answer comes out only if no later question has been asked.
 * @template {unknown[]} Arguments
 * @template Answer
 * @param {(...question: Arguments) => Promise<Answer>} ask
 * @returns {(...question: Arguments) => Promise<Answer | undefined>}
 */
export function latest(ask) {
  let asked = 0;
  return async (...question) => {
    const number = ++asked;
    const answer = await ask(...question);
    return number === asked ? answer : undefined;
  };
}
