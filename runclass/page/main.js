// Wires the parts of the page together: tabs, keys, the theme and the address.

import { call, post } from "./api.js";
import { loadClasses, markChosen } from "./classes.js";
import { printError, restoreConsole } from "./console.js";
import { showDetails } from "./details.js";
import { byId, fill, find, h, onFile } from "./dom.js";
import { showGraph } from "./graph.js";
import { focusObjects, refresh } from "./inspector.js";
import { forgetLog, showLog } from "./log.js";
import { openStream } from "./streams.js";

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
}

/** The address ends in `#class` or `#class/member`, so that Back works. */
async function followAddress() {
  const [name, member] = location.hash.slice(1).split("/").map(decodeURIComponent);
  if (!name) return;
  markChosen(name);
  if (currentTab !== "layout" || member) showTab("class");
  await showDetails(name, member);
}

/** @param {File} [file] */
async function showStream(file) {
  if (await openStream(file)) showTab("streams");
}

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
document.addEventListener("statement", async () => {
  forgetLog();
  await refresh(true);
  await showTab(currentTab);
});
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  const file = event.dataTransfer?.files[0];
  if (!file) return;
  event.preventDefault();
  showStream(file);
};
window.onhashchange = followAddress;
window.onunhandledrejection = (event) => {
  event.preventDefault();
  printError(event.reason);
};
TABS.forEach((tab) => (byId(`tab-${tab}`).onclick = () => showTab(tab)));
byId("stop").onclick = () => post("stop");
byId("theme").onclick = flipTheme;
byId("show-keys").onclick = showKeys;
onFile("open", "stream-file", showStream);

async function showModules() {
  const modules = await call("modules");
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
Promise.all([
  showModules(),
  loadClasses().then(followAddress),
  restoreConsole().then(() => showStream()),
  refresh(),
]);
