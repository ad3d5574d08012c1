// Requests to the server, and the shapes of what it sends.

/**
 * @typedef {{name: string, kind: string, doc: string, bases?: string[], owner?: string}} Listing
 * @typedef {{modules: {name: string, version: string}[], classes: Listing[],
 *   globals: Listing[]}} Catalogue
 * @typedef {{name: string, type: string, default: string | null, target: string,
 *   link: string | null, is_text: boolean, choices: string[], numbers: string[]}} Parameter
 * @typedef {{name: string, owner: string, signature: string, doc: string, access: string,
 *   parameters: Parameter[], selector: string | null, contested: number[], is_virtual: boolean,
 *   needs_object: boolean, gives_object: boolean, unavailable: string | null}} Callable
 * @typedef {{name: string, owner: string, type: string, link: string | null, offset: number,
 *   size: number, bits: number | null, access: string, doc: string}} Field
 * @typedef {{name: string, type: string, value: string, doc: string}} Constant
 * @typedef {{name: string, kind: string, doc: string, source: string, size: number, align: number,
 *   bases: string[], derived: string[], constructors: Callable[], methods: Callable[],
 *   fields: Field[], constants: Constant[]}} Description
 * @typedef {{kind: "text" | "choice" | "expression", text: string, choices: string[]}} Editor
 * @typedef {{name: string, expression: string, type: string, value: string, children: number,
 *   editor: Editor | null, is_private: boolean, is_changed: boolean, classes: string[]}} Row
 * @typedef {{name: string, type: string, value: string, children: number,
 *   path: number[]}} StreamRow
 * @typedef {{nodes: {expression: string, name: string, type: string, fields: string[],
 *   more_fields: number, is_cut: boolean}[],
 *   edges: {from: number, to: number, label: string}[], is_cut: boolean}} Graph
 *
 * @typedef {object} Results
 * @property {Listing[]} search
 * @property {Description} describe
 * @property {Row[]} objects
 * @property {Row & {rows: Row[]}} inspect
 * @property {Graph} graph
 * @property {{word: string, candidates: string[], signatures: string[]}} complete
 * @property {{log: string, lines: number, is_recorded: boolean}} log
 * @property {StreamRow[]} streams
 *
 * @typedef {{id: number, statement: string,
 *   progress: "waiting" | "running" | "done" | "failed" | "skipped", output: string,
 *   text: string | null, note: string | null, changed: string[],
 *   failure: {message: string, span?: {start: number, end: number}} | null}} Entry
 * @typedef {{line: number, statement: string, output: string,
 *   differences: {subject: string, recorded: string, now: string}[]}} Difference
 * @typedef {{kind: "running", subject: string}
 *   | {kind: "recorded", statements: number, note: string | null}
 *   | {kind: "same", subject: string, statements: number, note: string | null}
 *   | {kind: "differs", subject: string, difference: Difference, note: string | null}
 *   | {kind: "unfinished", subject: string, reason: string}} Outcome
 * @typedef {{running: {id: number, label: string} | null, finished: number, revision: number,
 *   replica_revision: number,
 *   can_rebuild: boolean, are_changes_cut: boolean, outcome: Outcome | null, streams: number,
 *   dropped_entries: number}} Status
 */

const token = new URLSearchParams(location.search).get("token") ?? "";

/** The server does not answer. That is announced in one place, and not for each request. */
export class ServerUnreachable extends Error {}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/** @param {string} path */
export const addressOf = (path) =>
  new URL(`${path}?${new URLSearchParams({ token })}`, location.href);

/**
 * Gives the reply's JSON, or `undefined` if the session is busy.
 * @param {string} path
 * @param {BodyInit} [body]
 */
export async function post(path, body = "") {
  const gone = () => Promise.reject(new ServerUnreachable());
  const response = await fetch(addressOf(path), { method: "POST", body }).catch(gone);
  const text = await response.text().catch(gone);
  // Another server has taken the port.
  if (response.status === 403) throw new ServerUnreachable();
  if (!response.ok) throw new Error(text);
  return text ? JSON.parse(text) : undefined;
}

/**
 * Text as a string literal, unless it is one already.
 * @param {string} text
 */
export const literal = (text) => (isLiteral(text) ? text : quote(text));

/** @param {string} text */
export const isLiteral = (text) => /^"(\\.|[^"\\])*"$/.test(text);

/** @param {string} text */
export const quote = (text) => JSON.stringify(text);
