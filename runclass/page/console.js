// The console: the transcript, and the prompt that adds to it.

import { byId, count, fill, find, h, latest } from "./dom.js";
import { call, onUpdate, run, session } from "./session.js";

/** @typedef {import("./api.js").Entry} Entry */

const SHOWN_CANDIDATES = 40;

/** @type {Record<string, string>} */
const REMARKS = {
  waiting: "waiting",
  running: "running…",
  skipped: "not run: the objects were lost",
};

const transcript = byId("transcript");
const entries = byId("entries");
const input = find("statement", HTMLInputElement);
const complete = latest((/** @type {string} */ line) => call("complete", { line }));

/** @type {Map<number, HTMLElement>} By id. */
const shown = new Map();
let dropped = 0;
/** How many statements back the prompt has gone. */
let recalled = 0;
let unsent = "";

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

/** @param {Entry} entry */
const isOpen = ({ progress }) => progress === "waiting" || progress === "running";

/** @param {Entry} entry */
function remark(entry) {
  if (session.isGone && isOpen(entry)) return "did not finish";
  return (
    REMARKS[entry.progress] ?? (entry.changed.length > 0 && `changed ${entry.changed.join(", ")}`)
  );
}

/** @param {Entry} entry */
function show(entry) {
  const { id, statement, progress, output, text, note, failure } = entry;
  const words = failure?.span ? underlined(statement, failure.span) : [statement];
  const aside = remark(entry);
  const element = h(
    "div",
    `entry ${progress}`,
    aside && h("div", { className: "remark", title: aside }, aside),
    statement && h("div", "statement", ...words),
    output && h("div", "output", output),
    text && h("div", "result", text),
    failure && h("div", "error", failure.message),
    note && h("div", "note", note),
  );
  const earlier = shown.get(id);
  if (earlier) earlier.replaceWith(element);
  else entries.append(element);
  shown.set(id, element);
}

/** Drops what the server has dropped since the last update. */
function dropOldest() {
  const total = session.status.dropped_entries;
  // A tab that has just opened never had them.
  for (const [id, element] of shown.size ? [...shown].slice(0, total - dropped) : []) {
    element.remove();
    shown.delete(id);
    session.entries.delete(id);
  }
  dropped = total;
  byId("dropped").hidden = total === 0;
  byId("dropped").textContent = `${count(total, "earlier statement")}: see the Log tab`;
}

const scrollToEnd = () => (transcript.scrollTop = transcript.scrollHeight);

onUpdate((changed) => {
  if (session.status.dropped_entries > dropped) dropOldest();
  (session.isGone ? [...session.entries.values()].filter(isOpen) : changed).forEach(show);
  const { can_rebuild, running } = session.status;
  byId("lost").hidden = !can_rebuild || running !== null || session.isGone;
  if (changed.length > 0) scrollToEnd();
});

/** Shows what could come next and, if asked, types as much as all candidates share. */
async function assist(isTyping = false) {
  const [line, caret] = [input.value, input.selectionStart ?? 0];
  if (session.status.running && !isTyping) return fill(byId("assist"));
  const answer = await complete(line.slice(0, caret));
  if (!answer || input.value !== line) return;
  const { word, candidates, signatures } = answer;
  if (isTyping && candidates[0]) {
    let shared = candidates[0];
    while (!candidates.every((candidate) => candidate.startsWith(shared)))
      shared = shared.slice(0, -1);
    if (shared.length >= word.length) input.setRangeText(shared, caret - word.length, caret, "end");
  }
  const isWanted = isTyping ? candidates.length > 1 : word !== "" || /[.>]$/.test(input.value);
  const others = isWanted ? candidates.filter((it) => it !== word) : [];
  const more = others.length - SHOWN_CANDIDATES;
  const words =
    others.length > 0 &&
    h(
      "div",
      "candidates",
      ...others.slice(0, SHOWN_CANDIDATES).map((it) => h("span", {}, it)),
      more > 0 && h("span", "quiet", `and ${more} more`),
    );
  fill(
    byId("assist"),
    ...(input.value ? [...signatures.map((it) => h("div", {}, it)), words] : []),
  );
  scrollToEnd();
}

/** @param {number} step */
function recall(step) {
  const statements = [...session.entries.values()].map((it) => it.statement).filter(Boolean);
  if (recalled === 0) unsent = input.value;
  recalled = Math.max(0, Math.min(statements.length, recalled + step));
  input.value = statements[statements.length - recalled] ?? unsent;
}

input.oninput = () => assist();
input.addEventListener("keydown", (event) => {
  if (event.key === "Tab" && !event.shiftKey && input.value) {
    event.preventDefault();
    assist(true);
  } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
    event.preventDefault();
    recall(event.key === "ArrowUp" ? 1 : -1);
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
  if (session.isGone) return;
  if (input.value.trim()) run(input.value);
  [input.value, recalled] = ["", 0];
  fill(byId("assist"));
};
byId("rebuild").onclick = ({ detail }) => detail < 2 && run("rebuild");
