"use strict";
// The status tab, and the line at the top of every tab.

const DAY_EVERY_MS = 120_000;
const CONFIDENT = 0.5;
const panorama = new ChartView(byId("panorama"), "panorama");
const withRemedy = (words, remedy, isWarning) => {
  const made = note(words, isWarning);
  if (remedy) made.append(element("br"), element("b", {}, remedy));
  return made;
};

function showPanorama(view, { capture: { skyline }, jpeg: picture, rims }) {
  const doubts = skyline.confidence.map((each, at) => each < CONFIDENT || skyline.at_least[at]);
  const spec = panoramaSpec({ source: picture && jpeg(picture), rims, elevations: skyline.elevation_deg, doubts });
  spec.x.label = skyline.north_known ? "true azimuth" : "relative azimuth";
  view.figure.hidden = false;
  view.show(spec);
}

const captureWords = (capture) => [`${timeOf(capture.utc_s)} UTC`, ...(capture.skyline?.flags ?? []), capture.note].filter(Boolean).join(" · ");

// Runs `load` while the tab is in sight, whenever `version` has changed, and never twice at once.
function follow(version, load, fail) {
  let loaded = NaN, isLoading = false;
  const update = async () => {
    if (!status || isLoading || !isShown(byId("status")) || loaded === version()) return;
    [isLoading, loaded] = [true, version()];
    await load().catch(fail);
    isLoading = false;
  };
  for (const type of ["status", "capture", "tab"]) on(type, update);
}

let lastCapture;
on("capture", (capture) => (lastCapture = capture));
follow(() => `${status.running} ${lastCapture?.utc_s}`, async () => {
  const last = await ask("panorama");
  byId("panorama-words").textContent = last ? captureWords(last.capture) : "No capture has a skyline yet.";
  if (last) showPanorama(panorama, last);
}, (error) => (byId("panorama-words").textContent = error.message));

follow(() => `${status.running} ${status.captures > 0} ${Math.floor(performance.now() / DAY_EVERY_MS)}`, async () => {
  byId("day").innerHTML = (await ask("day")) ?? "Nothing is stored yet."; // the report's templates have escaped it
  ChartView.adopt(byId("day"));
}, (error) => byId("day").replaceChildren(note(error.message, true)));

byId("day").addEventListener("click", (event) => {
  if (!event.target.dataset.time) return;
  event.preventDefault();
  place.keep({ time: +event.target.dataset.time });
});

let checked; // the problems at the last go or no-go, which no longer holds once they change
const problemsNow = () => `${status?.running} ${status?.problems.map((each) => each.part)}`;

on("status", ({ problems, rows, running, mode, simulated, paused_s }) => {
  const trouble = problems.length && `${problems[0].part}: ${problems[0].message}${problems.length > 1 ? ` (and ${problems.length - 1} more)` : ""}`;
  const state = paused_s ? `Paused for ${Math.ceil(paused_s / 60)} min more` : `Running in ${mode} mode. No problems`;
  document.body.classList.remove("lost");
  byId("verdict").textContent = `${simulated?.length ? "Simulated. " : ""}${trouble || state}`;
  byId("verdict").className = running && !trouble && !paused_s ? "well" : "";
  byId("problems").replaceChildren(...problems.map((each) => withRemedy(`${each.part}: ${each.message}`, each.remedy, true)));
  byId("rows").replaceChildren(...rows.map((row) => fact(...row)));
  if (checked && checked !== problemsNow() && problems.length) {
    byId("checks").replaceChildren(note("NO-GO: the problems have changed since the check.", true));
  }
});

on("lost", () => {
  document.body.classList.add("lost");
  byId("verdict").textContent = "No answer from the unit, or too many are watching. What is shown is old.";
  byId("verdict").className = "";
});

onPress(byId("check"), async () => {
  checked = null;
  const verdicts = await ask("check").catch((error) => [{ name: "check", ok: false, detail: error.message }]);
  checked = problemsNow();
  const heading = element("h2", {}, verdicts.every((each) => each.ok) ? "GO" : "NO-GO");
  return [heading, ...verdicts.map((each) => withRemedy(`${each.name}: ${each.detail}`, each.remedy, !each.ok))];
});
