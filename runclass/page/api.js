// The service's methods, and the shapes of their results. docs/runclass.md describes them.

import { byId } from "./dom.js";

/**
 * @typedef {{name: string, kind: string, doc: string, bases?: string[], owner?: string}} Listing
 * @typedef {{name: string, type: string, default: string | null, target: string, is_text: boolean,
 *   choices: string[]}} Parameter
 * @typedef {{name: string, owner: string, signature: string, doc: string, access: string,
 *   parameters: Parameter[], needs_object: boolean, gives_object: boolean,
 *   unavailable: string | null}} Callable
 * @typedef {{name: string, owner: string, type: string, offset: number, size: number,
 *   bits: number | null, access: string, doc: string}} Field
 * @typedef {{name: string, type: string, value: string, doc: string}} Constant
 * @typedef {{name: string, kind: string, doc: string, source: string, size: number, align: number,
 *   bases: string[], derived: string[], constructors: Callable[], methods: Callable[],
 *   fields: Field[], constants: Constant[]}} Description
 * @typedef {{name: string, expression: string, type: string, value: string, children: number,
 *   is_editable: boolean, is_private: boolean, stamp: string, classes: string[]}} Row
 * @typedef {Row & {rows: Row[]}} Inspection
 * @typedef {{nodes: {expression: string, name: string, type: string, fields: string[]}[],
 *   edges: {from: number, to: number, label: string}[], is_cut: boolean}} Graph
 * @typedef {{line: number, statement: string,
 *   differences: {subject: string, recorded: string, now: string}[]}} Verdict
 * @typedef {{span?: {start: number, end: number}, output?: string, can_rebuild?: boolean}} Details
 *
 * @typedef {object} Results
 * @property {{name: string, version: string}[]} modules
 * @property {Listing[]} classes
 * @property {Listing[]} globals
 * @property {Listing[]} search
 * @property {Description} describe
 * @property {Row[]} objects
 * @property {Inspection} inspect
 * @property {Graph} graph
 * @property {{word: string, candidates: string[], signatures: string[]}} complete
 * @property {{text?: string, output?: string}} eval
 * @property {string[]} history
 * @property {{log: string}} log
 * @property {{statements: number, difference: Verdict | null}} replay
 */

/** How long a request runs before the Stop button shows. */
const PATIENCE_MS = 400;

const token = new URLSearchParams(location.search).get("token") ?? "";

export class Failure extends Error {
  /**
   * @param {string} message
   * @param {Details} details
   */
  constructor(message, details = {}) {
    super(message);
    this.details = details;
  }
}

/** @param {unknown} error */
export const toFailure = (error) =>
  error instanceof Failure
    ? error
    : new Failure(error instanceof Error ? error.message : `${error}`);

let pending = 0;

/**
 * @param {string} path
 * @param {RequestInit} request
 */
export async function post(path, request = {}) {
  const timer = setTimeout(() => (byId("stop").hidden = false), PATIENCE_MS);
  pending += 1;
  try {
    const address = `${path}?${new URLSearchParams({ token })}`;
    const response = await fetch(address, { method: "POST", ...request }).catch(() => {
      throw new Failure("RunClass does not answer: start `runclass web` again");
    });
    if (!response.ok) throw new Failure(await response.text());
    return await response.json();
  } finally {
    clearTimeout(timer);
    pending -= 1;
    if (pending === 0) byId("stop").hidden = true;
  }
}

/**
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object} params
 * @returns {Promise<Results[Method]>}
 */
export async function call(method, params = {}) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const { result, error } = await post("rpc", { body });
  if (error) throw new Failure(error.message, error.data);
  return result;
}

/**
 * Text as a string literal.
 * @param {string} text
 */
export const quote = (text) => JSON.stringify(text);
