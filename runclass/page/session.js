// The server's transcript, as it is pushed to every tab, and the ways to ask the session for more.

import { ServerUnreachable, addressOf, post } from "./api.js";

/** @typedef {import("./api.js").Entry} Entry */
/** @typedef {import("./api.js").Results} Results */
/** @typedef {import("./api.js").Status} Status */

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 30000;

export const session = {
  /** @type {Status} */
  status: {
    running: null,
    finished: 0,
    revision: -1,
    replica_revision: 0,
    can_rebuild: false,
    are_changes_cut: false,
    outcome: null,
    streams: 0,
    dropped_entries: 0,
  },
  /** @type {Map<number, Entry>} By id. */
  entries: new Map(),
  isGone: false,
};

/** @type {Set<(changed: Entry[], earlier: Status) => void>} */
const listeners = new Set();

/** @param {(changed: Entry[], earlier: Status) => void} listener */
export const onUpdate = (listener) => void listeners.add(listener);

/**
 * Waits until the transcript meets a condition.
 * @param {() => boolean} isMet
 * @returns {Promise<void>}
 */
const until = (isMet) =>
  new Promise((resolve, reject) => {
    const check = () => {
      if (!session.isGone && !isMet()) return;
      listeners.delete(check);
      if (session.isGone) reject(new ServerUnreachable());
      else resolve();
    };
    listeners.add(check);
    check();
  });

/** A tunnel may come back, so a lost connection is tried again. */
export function connect(retry = FIRST_RETRY_MS) {
  const socket = new WebSocket(addressOf("transcript").href.replace("http", "ws"));
  socket.onmessage = ({ data }) => {
    /** @type {{status: Status, entries: Entry[]}} */
    const { status, entries } = JSON.parse(data);
    // What was asked while the server was away has to be asked again.
    const earlier = session.isGone ? { ...session.status, revision: -1 } : session.status;
    Object.assign(session, { status, isGone: false });
    retry = FIRST_RETRY_MS;
    entries.forEach((entry) => session.entries.set(entry.id, entry));
    listeners.forEach((listener) => listener(entries, earlier));
  };
  socket.onclose = () => {
    setTimeout(() => connect(Math.min(2 * retry, LAST_RETRY_MS)), retry);
    if (session.isGone) return;
    session.isGone = true;
    listeners.forEach((listener) => listener([], session.status));
  };
}

/**
 * Asks a question, once no statement is running.
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object} params
 * @returns {Promise<Results[Method]>}
 */
export async function call(method, params = {}) {
  for (;;) {
    await until(() => !session.status.running);
    const { status } = session;
    const reply = await post("rpc", JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
    if (reply?.error) throw new Error(reply.error.message);
    if (reply) return reply.result;
    await until(() => session.status !== status);
  }
}

/** @type {Promise<unknown>} Jobs are sent one at a time, so that they arrive in order. */
let sent = Promise.resolve();

/**
 * Has the server run a job, and gives its id when it has ended.
 * @param {{kind: string} & Record<string, unknown>} job
 * @param {Blob} [file]
 * @returns {Promise<number>}
 */
export async function submit(job, file) {
  const sending = sent.then(() => post("jobs", new Blob([JSON.stringify(job), "\n", file ?? ""])));
  sent = sending.catch(() => {});
  const id = await sending;
  await until(() => session.status.finished >= id);
  return id;
}

/**
 * Runs a statement, and tells whether it succeeded.
 * @param {string} statement
 * @param {string} [keepAs] Its value goes to a new variable, whose name is this or like it.
 */
export async function run(statement, keepAs) {
  const id = await submit({ kind: "statement", statement, keep_as: keepAs });
  return session.entries.get(id)?.progress === "done";
}

export const stop = () => session.status.running && post("stop", `${session.status.running.id}`);
