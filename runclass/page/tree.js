// A tree of rows that the keyboard can walk. Its owner decides which rows there are.

import { fill, h } from "./dom.js";

/**
 * @typedef {object} Item
 * @property {string} key
 * @property {number} depth
 * @property {import("./dom.js").Child[]} content
 * @property {string} [className]
 * @property {string} [title]
 * @property {boolean} [isOpen] Absent for a leaf.
 * @property {() => unknown} [toggle]
 * @property {() => unknown} [activate] For a click or Enter, in place of `toggle`.
 * @property {() => unknown} [remove]
 */

export class Tree {
  /** @type {Item[]} */
  items = [];
  current = "";
  isPressed = false;
  /** @type {(() => void) | undefined} The redrawing that waits for the mouse button. */
  postponed;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    element.role = "tree";
    element.onkeydown = (event) => this.press(event);
    element.onpointerdown = ({ button, target }) => {
      // A list that drops down keeps the release to itself.
      this.isPressed = button === 0 && !(target instanceof Element && target.closest("select"));
    };
    const release = () => {
      this.isPressed = false;
      // The click comes first.
      setTimeout(() => this.postponed?.());
    };
    window.addEventListener("pointerup", release);
    window.addEventListener("pointercancel", release);
  }

  /**
   * Replaces the rows. It waits while one is pressed, since a replaced row would lose its click.
   * @param {Item[]} items
   * @param {string} otherwise What to say if there are none.
   */
  show(items, otherwise) {
    this.postponed = this.isPressed ? () => this.show(items, otherwise) : undefined;
    if (this.postponed) return;
    const focused = document.activeElement;
    const hadFocus = this.element.contains(focused);
    this.items = items;
    fill(
      this.element,
      ...items.map((item) => this.row(item)),
      !items.length && h("p", "empty", otherwise),
    );
    const row = this.element.children[this.position()];
    if (row instanceof HTMLElement) row.tabIndex = 0;
    // A box that is being typed in may be among the new rows too.
    if (hadFocus && focused instanceof HTMLElement && focused.isConnected)
      focused.focus({ preventScroll: true });
    else if (hadFocus && row instanceof HTMLElement) row.focus({ preventScroll: true });
  }

  position() {
    return Math.max(
      0,
      this.items.findIndex((item) => item.key === this.current),
    );
  }

  focus(position = this.position()) {
    const row = this.element.children[position];
    if (row instanceof HTMLElement) row.focus();
  }

  /** @param {Item} item */
  row(item) {
    const twisty = h("span", "twisty");
    const properties = {
      className: `row ${item.className ?? ""}`,
      title: item.title ?? "",
      tabIndex: -1,
    };
    const row = h(
      "div",
      { ...properties, role: "treeitem", ariaLevel: `${item.depth + 1}` },
      twisty,
      ...item.content,
    );
    if (item.isOpen !== undefined) row.ariaExpanded = `${item.isOpen}`;
    row.style.setProperty("--depth", `${item.depth}`);
    row.onfocus = () => {
      this.element.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
      row.tabIndex = 0;
      this.current = item.key;
    };
    row.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("input, select, button")) return;
      return target === twisty || !item.activate ? item.toggle?.() : item.activate();
    };
    return row;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const position = this.position();
    const item = this.items[position];
    const row = event.target;
    if (!item || !(row instanceof HTMLElement) || row.role !== "treeitem") return;
    const parent = () =>
      this.items.findLastIndex((it, at) => at < position && it.depth < item.depth);
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ArrowDown: () => this.focus(position + 1),
      ArrowUp: () => this.focus(position - 1),
      Home: () => this.focus(0),
      End: () => this.focus(this.items.length - 1),
      ArrowRight: () => (item.isOpen === false ? item.toggle?.() : this.focus(position + 1)),
      ArrowLeft: () => (item.isOpen ? item.toggle?.() : this.focus(parent())),
      Enter: () => (item.activate ? item.activate() : item.toggle?.()),
      Delete: () => !event.repeat && item.remove?.(),
    };
    const action = actions[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }
}

/**
 * Adds a key to a set, or takes it out.
 * @param {Set<string>} keys
 * @param {string} key
 */
export function flip(keys, key) {
  if (!keys.delete(key)) keys.add(key);
}

/** How many children of one row are shown at once. */
export const PAGE = 100;

/**
 * The row that moves through a long list of children.
 * @param {Pick<Item, "key" | "depth">} place
 * @param {number} start
 * @param {number} total
 * @param {(start: number) => unknown} show
 * @returns {Item}
 */
export function pager(place, start, total, show) {
  /** @param {number} to */
  const go = (to) => show(Math.max(0, Math.min(Math.trunc(to) || 0, total - 1)));
  const index = h("input", {
    value: `${start}`,
    ariaLabel: "First index",
    onchange: () => go(Number(index.value)),
  });
  const content = [
    h(
      "button",
      { ariaLabel: "Previous", disabled: start === 0, onclick: () => go(start - PAGE) },
      "‹",
    ),
    index,
    h(
      "button",
      { ariaLabel: "Next", disabled: start + PAGE >= total, onclick: () => go(start + PAGE) },
      "›",
    ),
    h("span", "quiet", `of ${total.toLocaleString("en")}`),
  ];
  return { ...place, content, className: "pager", activate: () => index.select() };
}
