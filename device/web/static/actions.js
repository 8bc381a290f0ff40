"use strict";
// The console's operations.

onPress(byId("capture"), async () => {
  const { capture, stored } = await ask("capture");
  return note(`${stored ? "Stored" : "Held in memory until the disk is back"}: ${captureWords(capture)}`, !stored || capture.note);
});
onPress(byId("pause"), () => ask("pause", { minutes: +byId("minutes").value }).then(() => note("Paused. It resumes by itself.")));
onPress(byId("resume"), () => ask("pause", { minutes: 0 }).then(() => note("Resumed.")));
onPress(byId("restart"), () => ask("restart", { name: byId("device").value }).then(() => note(`Restarted ${byId("device").value}.`)));

let settings = {}, edits = {}; // edits add up, since some keys are valid only together

function showValue() {
  const value = edits[byId("setting").value] ?? settings[byId("setting").value] ?? "";
  byId("value").value = typeof value === "string" ? value : JSON.stringify(value);
}

async function loadSettings() {
  edits = {};
  settings = await ask("settings").catch((error) => {
    byId("change").parentElement.nextElementSibling.replaceChildren(note(error.message, true));
    return {};
  });
  setOptions(byId("setting"), Object.keys(settings));
  showValue();
}

// The change is shown first, and made by a second press.
async function offerChange(change, outcome) {
  const { summary, lines } = await ask("set", change), apply = element("button", { className: "main" }, "Apply");
  onPress(apply, async () => {
    await ask("set", { ...change, applies: true });
    await loadSettings();
    return note("Saved. It takes effect when the daemon is restarted.");
  }, outcome);
  return [note(`${summary}?`), element("pre", {}, lines.join("\n")), element("div", { className: "controls" }, apply)];
}

onPress(byId("change"), async (outcome) =>
  Object.keys(edits).length ? offerChange({ values: { ...edits } }, outcome) : note("Type a new value first.", true));
byId("value").addEventListener("input", () => (edits[byId("setting").value] = byId("value").value));
onPress(byId("undo"), (outcome) => offerChange({}, outcome));
byId("setting").addEventListener("change", showValue);
on("tab", (tab) => tab === "actions" && loadSettings());

for (const button of document.querySelectorAll("[data-make]")) {
  onPress(button, async () => {
    const { notes } = await ask("make", { what: button.dataset.make, days: +byId("days").value || null });
    element("a", { href: `download/${button.dataset.make}`, download: "" }).click();
    return [note("Made."), ...notes.map((each) => note(each))];
  });
}

on("status", ({ restartable, downloads, cameras = {}, receivers = {} }) => {
  setOptions(byId("device"), restartable.filter((name) => name === "daemon" || name in cameras || name in receivers));
  const links = Object.entries(downloads).flatMap(([name, size]) =>
    [" ", element("a", { href: `download/${name}`, download: "" }, `${name} (${figureOf(size / 1e6, "MB")})`)]);
  byId("downloads").replaceChildren(...(links.length ? ["Made earlier:", ...links] : []));
});
