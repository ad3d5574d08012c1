// The box in which a row's value is changed.

import { literal, isLiteral, quote } from "./api.js";
import { fill, h } from "./dom.js";
import { run } from "./session.js";

/**
 * Enter, Tab or a click elsewhere assigns what was typed, and only Escape drops it.
 * @param {import("./api.js").Row} row
 * @param {import("./api.js").Editor} editor
 * @param {(rows?: number) => void} close Takes it away, and moves the focus by so many rows.
 */
export function valueEditor(row, { kind, text, choices }, close) {
  const properties = { className: "value", ariaLabel: `Value of ${row.name}` };
  const list = h("datalist", { id: "choices" });
  const box =
    kind === "choice" ? h("select", properties) : h("input", { ...properties, spellcheck: false });
  // In the list of its own enum, an enumerator is shown without its scope.
  const label = (/** @type {string} */ value) =>
    kind === "choice" ? value.split("::").at(-1) : "";
  fill(
    kind === "choice" ? box : list,
    ...choices.map((value) => h("option", { value }, label(value))),
  );
  if (kind === "expression" && choices.length > 0) box.setAttribute("list", list.id);
  box.value = text;

  let [isClosed, isByKey] = [false, false];
  /** @type {(assigns: boolean, rows?: number) => void} */
  const end = (assigns, rows) => {
    if (isClosed) return;
    isClosed = true;
    // Quotes that the text had already are part of it.
    const written =
      kind !== "text" ? box.value : isLiteral(text) ? quote(box.value) : literal(box.value);
    if (assigns && box.value !== text) run(`${row.expression} = ${written}`);
    close(rows);
  };
  box.onkeydown = (event) => {
    isByKey = true;
    if (!["Enter", "Tab", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    end(event.key !== "Escape", event.key !== "Tab" ? 0 : event.shiftKey ? -1 : 1);
  };
  box.onpointerdown = () => (isByKey = false);
  // The arrow keys change a list's value at each step, before the user has chosen.
  box.onchange = () => kind === "choice" && !isByKey && end(true, 0);
  // It also loses the focus for a moment as the rows are drawn again, and with its window.
  box.onblur = () => setTimeout(() => document.activeElement !== box && end(true));
  return { box, list };
}
