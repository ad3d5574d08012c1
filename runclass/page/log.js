// The log: the statements so far, to record, download or replay.

import { call, toFailure } from "./api.js";
import { byId, count, fill, h, onFile } from "./dom.js";

/** The rest is in the download. */
const SHOWN_LINES = 5000;

/** @type {Record<string, string>} By a line's first character. */
const STYLES = { ">": "said", "=": "result", "!": "error", "|": "output" };

/** @type {string | undefined} The log of the statements so far, once it has been recorded. */
let recorded;

/** @param {string[]} lines */
function show(lines) {
  const shown = lines
    .slice(0, SHOWN_LINES)
    .map((line) => h("div", STYLES[line.charAt(0)] ?? "quiet", line || " "));
  fill(
    byId("log"),
    ...shown,
    lines.length > SHOWN_LINES && h("div", "quiet", `… ${count(lines.length, "line")} in all`),
  );
}

/**
 * @param {"good" | "bad"} kind
 * @param {string} text
 */
const tell = (kind, text) =>
  Object.assign(byId("verdict"), { className: kind, textContent: text, hidden: false });

export function forgetLog() {
  recorded = undefined;
  byId("verdict").hidden = true;
}

export async function showLog() {
  const statements = await call("history");
  // Only now, since a recording may have arrived meanwhile.
  if (recorded !== undefined) return;
  const note =
    "Record runs these again in fresh workers, and adds each result and change of state.";
  show(
    statements.length
      ? [note, "", ...statements.map((it) => `> ${it}`)]
      : ["No statement has run yet."],
  );
}

async function record() {
  recorded ??= (await call("log")).log;
  show(recorded.split("\n"));
  return recorded;
}

/** @param {string} log */
async function replay(log) {
  const { statements, difference } = await call("replay", { log });
  const first = difference?.differences[0];
  if (!difference || !first)
    return tell("good", `${count(statements, "statement")}, same behaviour`);
  const values = `recorded: ${first.recorded}\nnow:      ${first.now}`;
  return tell(
    "bad",
    `Line ${difference.line}: ${difference.statement}\n${first.subject} differs\n${values}`,
  );
}

async function download() {
  const href = URL.createObjectURL(new Blob([await record()], { type: "text/plain" }));
  h("a", { href, download: "session.log" }).click();
  URL.revokeObjectURL(href);
}

/** @param {Promise<unknown>} action */
const reported = (action) => action.catch((error) => tell("bad", toFailure(error).message));

byId("record").onclick = () => reported(record());
byId("download").onclick = () => reported(download());
byId("replay").onclick = () => reported(record().then(replay));
onFile("replay-file", "log-file", (file) => reported(file.text().then(replay)));
