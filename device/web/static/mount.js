"use strict";
// Mounting: the live view, and the calibration's steps.

const UNTOUCHED_MS = 10 * 60_000;
const FRAME_MS = 80;
const percent = (share) => `${100 * share}%`;
const milliseconds = (seconds) => `${+(1000 * seconds).toPrecision(3)} ms`;
let touchedMs = 0;
addEventListener("pointerdown", () => (touchedMs = performance.now()), true);
addEventListener("keydown", () => (touchedMs = performance.now()), true);

function tappedAt(event) {
  const box = event.target.getBoundingClientRect();
  return { x: clamp((event.clientX - box.left) / box.width, 0, 1), y: clamp((event.clientY - box.top) / box.height, 0, 1) };
}

// The unit takes a frame only when asked, so a view that nobody looks at costs it nothing.
async function watchCamera(isWanted, request, show, words, frameMs = FRAME_MS) {
  while (isWanted()) {
    const paced = pause(frameMs);
    try {
      show(await ask("frame", request()));
      words.textContent = "";
    } catch (error) {
      words.textContent = error.message;
      await pause(2000);
    }
    await paced;
  }
}

let magnifier = { x: 0.5, y: 0.2 }, bestFocus = null, viewing = null, rig;

function showFrame({ whole, magnified, window: [left, top, width, height], focus, clipped, exposure_s }) {
  byId("whole").src = jpeg(whole);
  byId("magnified").src = jpeg(magnified);
  Object.assign(byId("window").style, { left: percent(left), top: percent(top), width: percent(width), height: percent(height) });
  if (focus !== null) bestFocus = Math.max(bestFocus, focus);
  byId("scores").replaceChildren(
    fact(`focus${bestFocus === null ? "" : `, best ${bestFocus.toFixed(0)}`}`, focus?.toFixed(0) ?? "–"),
    fact("clipped", `${(100 * clipped).toFixed(1)}%`),
    fact("exposure", milliseconds(exposure_s)),
  );
}

function offerExposures() {
  const exposures = rig?.exposures_s[byId("camera").value] ?? [];
  setOptions(byId("exposure"), [["auto", ""], ...exposures.map((each) => [milliseconds(each), each])]);
  bestFocus = null;
}

byId("view").addEventListener("click", async () => {
  const mine = (viewing = viewing ? null : {});
  byId("view").textContent = mine ? "Stop" : "Start";
  if (!mine) return;
  rig = await ask("rig").catch(() => null);
  offerExposures();
  const isWanted = () => viewing === mine && isShown(byId("whole")) && performance.now() - touchedMs < UNTOUCHED_MS;
  const request = () => ({ camera: byId("camera").value || "uv", ...magnifier, exposure_s: +byId("exposure").value || null });
  await watchCamera(isWanted, request, showFrame, byId("view-words"));
  if (viewing && viewing !== mine) return;
  [viewing, byId("view").textContent, byId("view-words").textContent] = [null, "Start", "Stopped. This picture is old."];
});
byId("whole").addEventListener("click", (event) => ([magnifier, bestFocus] = [tappedAt(event), null]));
byId("camera").addEventListener("change", offerExposures);
on("status", ({ cameras = {} }) => {
  setOptions(byId("camera"), Object.keys(cameras));
  document.querySelector("[data-step=register]").hidden = !("green" in cameras);
});
offerExposures();

function* findingFacts(findings, prefix = "") {
  const shown = (value) => (typeof value === "number" ? `${+value.toPrecision(4)}` : ({ true: "yes", false: "no", null: "unknown" })[value] ?? value);
  for (const [name, value] of Object.entries(findings)) {
    if (value?.constructor === Object) yield* findingFacts(value, `${name} `);
    else if (!["notes", "to_redo"].includes(name) && value?.length !== 0) yield fact(prefix + name.replaceAll("_", " "), [value].flat().map(shown).join(", "));
  }
}

function levelWords({ tilt_deg, tilt_azimuth_deg }, isMeasured) {
  if (tilt_deg === null) return note("The tilt is not measured, so the rig is taken as level.", true);
  if (!isMeasured) return note(`The earlier tilt of ${tilt_deg.toFixed(1)}° is kept. If the rig has moved, measure it again.`, true);
  const remedy = "That is corrected for. If you level the rig, do this step again.";
  return note(`It is ${tilt_deg.toFixed(1)}° off level, leaning towards ${tilt_azimuth_deg.toFixed(0)}°. ${remedy}`);
}

async function calibrate(step, marks = []) {
  viewing = null;
  const { findings, jpeg: picture } = await ask("calibrate", { step, marks });
  return [
    note("Saved. It is used from the next capture."),
    ...("tilt_deg" in findings ? [levelWords(findings, step === "sun" || marks.filter((each) => each.elevation_deg !== null).length >= 3)] : []),
    ...(findings.to_redo ?? []).map((each) => note(`The view has moved, so find ${each} again.`, true)),
    ...(findings.notes ?? []).map((each) => note(each, true)),
    element("img", { src: jpeg(picture), alt: "What was found, drawn over the view" }),
    element("dl", { className: "rows" }, ...findingFacts(findings)),
  ];
}

for (const button of document.querySelectorAll("[data-step]")) onPress(button, () => calibrate(button.dataset.step));

const landscape = byId("landscape"), marks = [];
let sun = null;

function showMarks() {
  const pin = ({ x, y }, at) => {
    const style = `left:${percent((x + 0.5) / landscape.naturalWidth)};top:${percent((y + 0.5) / landscape.naturalHeight)}`;
    return element("b", { style }, `${at + 1}`);
  };
  const angle = (mark, name, label) => element("input", {
    type: "number", step: "any", placeholder: label, ariaLabel: label, value: mark[name]?.toFixed(2) ?? "",
    oninput: ({ target }) => (mark[name] = target.value === "" ? null : +target.value),
  });
  const row = (mark, at) => {
    const remove = element("button", { ariaLabel: "Remove", onclick: () => showMarks(marks.splice(at, 1)) }, "✕");
    const inputs = [angle(mark, "azimuth_deg", "azimuth"), angle(mark, "elevation_deg", "elevation")];
    return element("li", {}, element("div", { className: "controls" }, ...inputs, remove));
  };
  byId("pins").replaceChildren(...marks.map(pin));
  byId("landmarks").replaceChildren(...marks.map(row));
  byId("add-sun").disabled = !sun || marks.includes(sun);
}

onPress(byId("survey"), async () => {
  viewing = null;
  const view = await ask("calibrate", { step: "view" });
  landscape.src = jpeg(view.jpeg);
  await landscape.decode();
  [sun, marks.length, byId("tapping").hidden] = [view.sun, 0, false];
  showMarks();
  return note(sun ? "The sun is in view, and can serve as a landmark. Check that its ring lands on it." : "The sun is not in view.");
});
landscape.addEventListener("click", (event) => {
  const { x, y } = tappedAt(event);
  marks.push({ x: x * landscape.naturalWidth - 0.5, y: y * landscape.naturalHeight - 0.5, azimuth_deg: null, elevation_deg: null });
  showMarks();
});
byId("add-sun").addEventListener("click", () => showMarks(marks.push(sun)));
byId("zoom").addEventListener("input", ({ target }) => (landscape.parentElement.style.width = percent(target.value)));
onPress(byId("fit"), async () => {
  const lacking = marks.findIndex((mark) => mark.azimuth_deg === null || mark.azimuth_deg < 0 || mark.azimuth_deg > 360);
  return lacking < 0 ? calibrate("landmarks", marks) : note(`Landmark ${lacking + 1} needs an azimuth, from 0 to 360.`, true);
});

const proof = new ChartView(byId("proof"), "proof");
onPress(byId("prove"), async () => {
  viewing = null;
  proof.figure.hidden = true;
  const { capture, stored, read_back } = await ask("capture", { proves: true });
  if (!stored) return note("It is only in memory: the disk is away. See the status.", true);
  if (read_back) showPanorama(proof, read_back);
  const isSound = read_back && !capture.note && capture.skyline.flags.every((flag) => flag === "no_green");
  return [
    note(`Stored, and read back against its checksums: ${captureWords(capture)}`, !isSound),
    note(capture.skyline?.north_known ? "Its azimuths are true." : "North is not known, so azimuths are relative.", !capture.skyline?.north_known),
  ];
});
