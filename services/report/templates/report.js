"use strict";
// The report's own parts: its links, its tables and the bar in which a time is typed.

const tables = [...document.querySelectorAll("details")];
const typedTime = byId("typed-time");

function goTo(id, changes = {}) {
  place.keep({ ...changes, view: id });
  byId(id).scrollIntoView();
}

// A whole date and time, or only a time of day, which is then on the cursor's day or the recording's first.
function readTypedTime() {
  const parts = /^(\d{4}-\d\d-\d\d)?[ T]*(?:(\d\d?)[:.](\d\d)(?::(\d\d(?:\.\d+)?))?)? *(?:Z|UTC)?$/i.exec(typedTime.value.trim());
  const [, day, hour, minute = "00", second = "00"] = parts ?? [];
  const today = isoOf(place.cursor("time") ?? +typedTime.dataset.start).slice(0, 10);
  const utc = day || hour ? utcOf(`${day ?? today} ${(hour ?? "12").padStart(2, 0)}:${minute}:${second}`) : NaN;
  typedTime.setCustomValidity(Number.isFinite(utc) ? "" : "Type a UTC time such as 08:15:30 or 2026-06-21 08:15.");
  if (typedTime.reportValidity()) place.keep({ time: utc });
}

function showPlace() {
  const time = place.cursor("time"), toggled = place.numbers("tables");
  typedTime.value = time === undefined ? "" : timeOf(time);
  tables.forEach((table, at) => (table.open = table.opensItself !== toggled.includes(at)));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#'], a[data-time]");
  if (!link) return;
  event.preventDefault();
  if (link.dataset.time) place.keep({ time: +link.dataset.time });
  else goTo(link.hash.slice(1));
});
for (const table of tables) {
  table.opensItself = table.open;
  table.addEventListener("toggle", () => {
    const toggled = tables.flatMap((each, at) => (each.open === each.opensItself ? [] : [at]));
    if (`${toggled}` !== `${place.numbers("tables")}`) place.keep({ tables: toggled.length ? toggled : null }, false);
  });
}
typedTime.addEventListener("change", readTypedTime);
place.listeners.add(showPlace);
showPlace();

ChartView.library = unpack(byId("plotly").textContent).then((code) => document.head.append(element("script", {}, code)));
ChartView.adopt(document);
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") byId(place.kept.get("view"))?.scrollIntoView();
