// The log of the statements so far, and what came of recording or replaying it.

import { byId, count, fill, h, latest, onFiles } from "./dom.js";
import { call, onUpdate, session, submit } from "./session.js";

/** How many more lines are shown at a time. */
const LINES = 5000;

/** @type {Record<string, string>} By a line's first character. */
const STYLES = { ">": "said", "=": "result", "!": "error", "|": "output" };

const ask = latest((/** @type {number} */ lines) => call("log", { count: lines }));
let wanted = LINES;

export async function showLog() {
  const answer = await ask(wanted);
  if (!answer) return;
  const lines = answer.log.replace(/\n$/, "").split("\n");
  const onclick = () => ((wanted += LINES), showLog());
  const rest = answer.lines - lines.length;
  const note = "Record runs these again in fresh workers, to mark what is unstable.";
  fill(
    byId("log"),
    !answer.is_recorded && h("p", "note", note),
    ...lines.map((line) => h("div", STYLES[line.charAt(0)] ?? "quiet", line || " ")),
    rest > 0 &&
      h("p", "note", `… ${count(rest, "more line")} `, h("button", { onclick }, "Show more")),
  );
}

/**
 * The style and the lines of an outcome.
 * @param {import("./api.js").Outcome} outcome
 * @returns {[string, ...(string | null | false)[]]}
 */
function outcomeText(outcome) {
  switch (outcome.kind) {
    case "running":
      return session.isGone
        ? ["note", `${outcome.subject} did not finish.`]
        : ["quiet", `${outcome.subject} is running…`];
    case "unfinished":
      return ["note", `${outcome.subject} did not finish: ${outcome.reason}`];
    case "recorded":
      return [
        outcome.note ? "note" : "quiet",
        `Recorded ${count(outcome.statements, "statement")}`,
        outcome.note,
      ];
    case "same":
      return [
        "good",
        `${outcome.subject}: ${count(outcome.statements, "statement")}, same behaviour`,
        outcome.note,
      ];
    case "differs": {
      const { line, statement, output, differences } = outcome.difference;
      const [first, ...others] = differences;
      return [
        "bad",
        `${outcome.subject}, line ${line}: ${statement}`,
        `${first?.subject} differs\n  recorded: ${first?.recorded}\n  now:      ${first?.now}`,
        ...others.map((it) => `also ${it.subject}: ${it.recorded}, now ${it.now}`),
        output && `the library printed:\n${output}`,
        outcome.note,
      ];
    }
  }
}

/** @param {import("./api.js").Outcome | null} outcome */
function showOutcome(outcome) {
  const [className, ...lines] = outcome ? outcomeText(outcome) : [""];
  const textContent = lines.filter(Boolean).join("\n");
  const verdict = byId("verdict");
  // A screen reader would read it again.
  if (verdict.textContent !== textContent) Object.assign(verdict, { className, textContent });
  verdict.hidden = !outcome;
}

onUpdate((_, earlier) => {
  showOutcome(session.status.outcome);
  const hasEnded = session.status.finished !== earlier.finished;
  if (hasEnded && !byId("pane-log").hidden) showLog();
});

/**
 * @param {"record" | "replay"} kind
 * @param {File} [file]
 */
function start(kind, file) {
  // The last verdict goes now, and not when the file has arrived.
  showOutcome(null);
  return submit({ kind, file: file?.name }, file);
}

async function download() {
  await start("record");
  if (session.status.outcome?.kind === "unfinished") return;
  const { log, is_recorded } = await call("log");
  // Another tab has run a statement meanwhile.
  if (!is_recorded) return download();
  const href = URL.createObjectURL(new Blob([log], { type: "text/plain" }));
  h("a", { href, download: "session.log" }).click();
  URL.revokeObjectURL(href);
}

byId("record").onclick = () => start("record");
byId("download").onclick = download;
byId("replay").onclick = () => start("replay");
onFiles("replay-file", "log-file", ([file]) => file && start("replay", file));
