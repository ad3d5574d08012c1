// The console. Every statement passes through it, whether typed or written by a form.

import { call, toFailure } from "./api.js";
import { byId, fill, find, h, latest } from "./dom.js";

const KEPT_LINES = 2000;
const SHOWN_CANDIDATES = 40;

const transcript = byId("transcript");
const input = find("statement", HTMLInputElement);
const complete = latest((/** @type {string} */ line) => call("complete", { line }));

/** @type {string[]} */
const history = [];
let recalled = 0;

/** Tells the rest of the page that the objects may have changed. */
export const announceChange = () => document.dispatchEvent(new Event("statement"));

/**
 * @param {string} kind
 * @param {import("./dom.js").Child[]} children
 */
export function print(kind, ...children) {
  const line = transcript.appendChild(h("div", kind, ...children));
  if (transcript.childElementCount > KEPT_LINES) transcript.firstElementChild?.remove();
  transcript.scrollTop = transcript.scrollHeight;
  return line;
}

/** @param {unknown} error */
export function printError(error) {
  const { message, details } = toFailure(error);
  if (details.output) print("output", details.output);
  const rebuild = h(
    "button",
    { onclick: () => (rebuild.remove(), run("rebuild")) },
    "Rebuild the objects",
  );
  const isOffered = details.can_rebuild && /^the library/.test(message);
  print("error", message, isOffered && rebuild);
}

/**
 * @param {string} statement
 * @param {{start: number, end: number}} span In bytes.
 */
function underlined(statement, { start, end }) {
  const bytes = new TextEncoder().encode(statement);
  /** @type {(from: number, to?: number) => string} */
  const part = (from, to) => new TextDecoder().decode(bytes.slice(from, to));
  return [part(0, start), h("mark", {}, part(start, end)), part(end)];
}

/** @param {string[]} statements */
export function remember(statements) {
  statements.forEach((statement) => history.push(statement));
  recalled = history.length;
}

/**
 * Runs a statement, and tells whether it succeeded.
 * @param {string} statement
 */
export async function run(statement) {
  const echo = print("statement", statement);
  remember([statement]);
  try {
    const { text, output } = await call("eval", { statement, text: true });
    if (output) print("output", output);
    if (text) print("result", text);
    return true;
  } catch (error) {
    const { span } = toFailure(error).details;
    if (span) fill(echo, ...underlined(statement, span));
    printError(error);
    return false;
  } finally {
    announceChange();
  }
}

export async function restoreConsole() {
  remember(await call("history"));
  history.slice(-KEPT_LINES).forEach((statement) => print("statement", statement));
}

/** Shows what could come next and, if asked, types as much as all candidates share. */
async function assist(isTyping = false) {
  const caret = input.selectionStart ?? 0;
  const answer = await complete(input.value.slice(0, caret));
  if (!answer) return;
  const { word, candidates, signatures } = answer;
  if (isTyping && candidates[0]) {
    let shared = candidates[0];
    while (!candidates.every((candidate) => candidate.startsWith(shared)))
      shared = shared.slice(0, -1);
    if (shared.length >= word.length) input.setRangeText(shared, caret - word.length, caret, "end");
  }
  const isWanted = isTyping ? candidates.length > 1 : word !== "" || /[.>]$/.test(input.value);
  const shown = isWanted ? candidates.filter((it) => it !== word).slice(0, SHOWN_CANDIDATES) : [];
  const words = shown.length > 0 && h("div", "candidates", ...shown.map((it) => h("span", {}, it)));
  fill(
    byId("assist"),
    ...(input.value ? [...signatures.map((it) => h("div", {}, it)), words] : []),
  );
  transcript.scrollTop = transcript.scrollHeight;
}

input.oninput = () => assist();
input.addEventListener("keydown", (event) => {
  if (event.key === "Tab" && !event.shiftKey && input.value) {
    event.preventDefault();
    assist(true);
  } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
    event.preventDefault();
    recalled = Math.max(0, Math.min(history.length, recalled + (event.key === "ArrowUp" ? -1 : 1)));
    input.value = history[recalled] ?? "";
  }
});
input.addEventListener("paste", async (event) => {
  const lines = event.clipboardData?.getData("text").trim().split(/\r?\n/) ?? [];
  if (lines.length < 2) return;
  event.preventDefault();
  for (const line of lines) if (line.trim() && !(await run(line))) break;
});
byId("prompt").onsubmit = (event) => {
  event.preventDefault();
  if (input.value.trim()) run(input.value);
  input.value = "";
  fill(byId("assist"));
};
