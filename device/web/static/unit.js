"use strict";
// The line to the unit, the tabs, and the small parts that every tab uses.

const SILENCE_MS = 10_000;
const unit = new EventTarget(); // sends each of the feed's messages as an event of its type
const on = (type, listener) => unit.addEventListener(type, (event) => listener(event.detail));
const tell = (type, detail) => unit.dispatchEvent(new CustomEvent(type, { detail }));
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const jpeg = (base64) => `data:image/jpeg;base64,${base64}`;
const note = (text, isWarning) => element("p", { className: `note${isWarning ? " warning" : ""}` }, text);
const fact = (name, value, className = "") => element("div", { className }, element("dt", {}, name), element("dd", {}, value));
const isShown = (node) => !document.hidden && !node.closest("[hidden], details:not([open])");
let status, feed, heardMs = 0;

async function ask(action, fields = {}) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ do: action, ...fields }) };
  const reply = await fetch("api/do", request).catch(() => Promise.reject(new Error("The unit cannot be reached.")));
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

// What `work` returns, or its error, is shown under the button's row.
function onPress(button, work, outcome = button.parentElement.nextElementSibling) {
  outcome.ariaLive = "polite";
  button.addEventListener("click", async () => {
    button.disabled = true;
    outcome.replaceChildren(note("Working…"));
    outcome.replaceChildren(...[await work(outcome).catch((error) => note(error.message, true))].flat());
    button.disabled = false;
  });
}

function setOptions(select, options) {
  if (`${options}` === select.dataset.options) return;
  const chosen = select.value;
  select.dataset.options = options;
  select.replaceChildren(...options.map((each) => new Option(...[each].flat())));
  if ([...select.options].some((option) => option.value === chosen)) select.value = chosen;
}

// Nothing is asked of the unit while the page is out of sight.
function connect() {
  feed?.close();
  if (document.hidden) return;
  feed = new EventSource("api/events");
  feed.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "status") [status, heardMs] = [message, performance.now()];
    if (message.type) tell(message.type, message);
  };
}

function showTab() {
  const tabs = [...document.querySelectorAll("main > section")];
  const current = tabs.find((tab) => tab.id === place.kept.get("view")) ?? byId(status?.moves ? "moving" : "status");
  if (!current.hidden) return;
  for (const tab of tabs) {
    tab.hidden = tab !== current;
    document.querySelector(`nav a[href$=${tab.id}]`).ariaCurrent = tab.hidden ? null : "page";
  }
  tell("tab", current.id);
}

let library;
Object.defineProperty(ChartView, "library", { // 5 MB, so only once a chart is in sight
  get: () => (library ??= new Promise((onload) => document.head.append(element("script", { src: "plotly.js", onload })))),
});

setInterval(() => {
  if (performance.now() - heardMs < SILENCE_MS) return;
  tell("lost");
  heardMs = performance.now() - SILENCE_MS / 2;
  connect();
}, 1000);
on("status", showTab);
place.listeners.add(showTab);
document.addEventListener("visibilitychange", connect);
addEventListener("DOMContentLoaded", () => {
  showTab();
  connect();
});
