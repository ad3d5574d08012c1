// Wires the parts of the page together: tabs, keys, the theme and the address.

import { ServerUnreachable, messageOf, post } from "./api.js";
import { markChosen, showClasses } from "./classes.js";
import "./console.js";
import { showDetails } from "./details.js";
import { byId, fill, find, h, onFiles } from "./dom.js";
import { showGraph } from "./graph.js";
import { focusObjects, refresh } from "./inspector.js";
import { showLog } from "./log.js";
import { connect, onUpdate, session, stop, submit } from "./session.js";
import { showStreams } from "./streams.js";

/** How long a job runs before the page says so, and offers to stop it. */
const SHOW_STOP_AFTER_MS = 400;

const TABS = ["class", "layout", "graph", "log", "streams"];
let currentTab = "";

/** @param {string} tab */
async function showTab(tab) {
  if (byId(`tab-${tab}`).hidden) return;
  currentTab = tab;
  for (const name of TABS) {
    byId(`tab-${name}`).ariaSelected = `${name === tab}`;
    byId(`pane-${name}`).hidden = name !== tab;
  }
  if (tab === "graph") await showGraph();
  if (tab === "log") await showLog();
  if (tab === "streams") await showStreams();
}

/** The address ends in `#class` or `#class/member`, so that Back works. */
async function followAddress() {
  const [name, member] = location.hash.slice(1).split("/").map(decodeURIComponent);
  if (!name) return;
  markChosen(name);
  if (currentTab !== "layout" || member) showTab("class");
  await showDetails(name, member);
}

/** @param {File[]} files */
async function openStreams(files) {
  const { streams } = session.status;
  await Promise.all(files.map((file) => submit({ kind: "open", file: file.name }, file)));
  if (session.status.streams > streams) await showTab("streams");
}

/** @param {number} id Of a job that has just been seen to run. */
function offerStop(id) {
  const { running } = session.status;
  if (running?.id !== id || session.isGone) return;
  byId("running").textContent = running.label;
  byId("busy").hidden = false;
}

let isFollowing = false;

/** Shows a replica's updates. A refresh that began while another ran would discard that one's answer. */
async function followReplicas() {
  if (isFollowing) return;
  isFollowing = true;
  try {
    for (let shown = -1; shown !== session.status.replica_revision;) {
      shown = session.status.replica_revision;
      await refresh();
      if (currentTab === "graph") await showTab(currentTab);
    }
  } finally {
    isFollowing = false;
  }
}

onUpdate(async (_, earlier) => {
  const { running, revision, streams } = session.status;
  byId("gone").hidden = !session.isGone;
  byId("tab-streams").hidden = streams === 0;
  const isFirst = earlier.revision < 0;
  if (session.isGone || running?.id !== earlier.running?.id) byId("busy").hidden = true;
  if (running) setTimeout(() => offerStop(running.id), SHOW_STOP_AFTER_MS);
  if (isFirst && streams > 0 && !location.hash && currentTab === "class") showTab("streams");
  const hasUpdates = session.status.replica_revision !== earlier.replica_revision;
  if (revision === earlier.revision) return hasUpdates ? followReplicas() : undefined;
  await refresh();
  if (currentTab === "graph" || currentTab === "streams") await showTab(currentTab);
});

/** @param {string | null} theme */
function setTheme(theme) {
  if (!theme) return;
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
}

function flipTheme() {
  const isDark =
    (document.documentElement.dataset.theme ??
      (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  setTheme(isDark ? "light" : "dark");
}

const showKeys = () => find("keys", HTMLDialogElement).showModal();

/** @type {Record<string, () => unknown>} */
const KEYS = {
  "/": () => find("search", HTMLInputElement).select(),
  c: () => byId("statement").focus(),
  o: focusObjects,
  "?": showKeys,
  ...Object.fromEntries(TABS.map((tab, at) => [at + 1, () => showTab(tab)])),
};

document.onkeydown = (event) => {
  const { target, key } = event;
  const action = KEYS[key];
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) {
    if (key === "Escape") target.blur();
  } else if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  const files = [...(event.dataTransfer?.files ?? [])];
  if (files.length === 0) return;
  event.preventDefault();
  openStreams(files);
};
window.onhashchange = followAddress;
window.onunhandledrejection = (event) => {
  event.preventDefault();
  if (event.reason instanceof ServerUnreachable) return;
  byId("alert-text").textContent = messageOf(event.reason);
  byId("alert").hidden = false;
};
TABS.forEach((tab) => (byId(`tab-${tab}`).onclick = () => showTab(tab)));
byId("stop").onclick = stop;
byId("alert-close").onclick = () => (byId("alert").hidden = true);
byId("theme").onclick = flipTheme;
byId("show-keys").onclick = showKeys;
onFiles("open", "stream-file", openStreams);

async function showCatalogue() {
  /** @type {import("./api.js").Catalogue} */
  const catalogue = await post("catalogue");
  const { modules } = catalogue;
  showClasses(catalogue);
  fill(
    byId("modules"),
    ...modules.map(({ name, version }) =>
      h("span", "tag", version === "0.0" ? name : `${name} ${version}`),
    ),
  );
  document.title = [...modules.map(({ name }) => name), "RunClass"].join(" · ");
}

setTheme(localStorage.getItem("theme"));
showTab("class");
connect();
// If the user has gone elsewhere meanwhile, drawing that class again would close its open form.
const firstAddress = location.hash;
showCatalogue().then(() => (location.hash === firstAddress ? followAddress() : undefined));
