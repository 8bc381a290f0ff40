"use strict";
// The capture at the time cursor. viewer.py writes the entries.

const captures = JSON.parse(byId("captures").textContent);
const slider = byId("slider");
const strips = [...document.querySelectorAll("#viewer figure")].map((figure, at) => new ChartView(figure, `strip${at}`));
const steps = captures.slice(1).map((each, at) => Math.abs(each.utc - captures[at].utc)).sort((a, b) => a - b);
const reachS = Math.max(0.6 * (steps[(steps.length - 1) >> 1] ?? 60), 1);
let shownIndex;

// The index of the capture for which `distance` is least.
function nearest(distance) {
  const distances = captures.map(distance);
  return distances.indexOf(Math.min(...distances));
}

// With no cursor yet, one near the middle with nothing amiss. Captures may share a second, so their id is kept too.
function indexAtCursor() {
  const time = place.cursor("time"), [id] = place.numbers("capture");
  if (time === undefined) return nearest((each, at) => Math.abs(at - captures.length / 2) + captures.length * each.notes.length);
  return nearest((each) => Math.abs(each.utc - time) - 0.001 * (each.id === id));
}

// A level is 0 where the skyline is unknown, and runs from 1 at the lower rim to 255 at the upper one.
function showStrips(capture) {
  const rims = capture?.rims ?? [-20, 45], doubt = bytesOf(capture?.doubt);
  const elevations = Array.from(bytesOf(capture?.skyline), (level) => (level ? rims[0] + ((level - 1) / 254) * (rims[1] - rims[0]) : null));
  const doubts = elevations.map((_, column) => doubt[column >> 3] & (128 >> column % 8));
  const source = capture?.picture && `data:image/webp;base64,${capture.picture}`;
  strips.forEach((view, strip) => {
    if (capture) view.figure.hidden = strip > 0 && !source;
    view.show(panoramaSpec({ source, strip, strips: strips.length, rims, elevations: strip ? [] : elevations, doubts }));
  });
}

function showCapture() {
  const index = indexAtCursor(), capture = captures[index], time = place.cursor("time");
  const isThere = time === undefined || Math.abs(capture.utc - time) <= reachS;
  const missing = `No capture at this time. The nearest is at ${timeOf(capture.utc)}.`;
  slider.value = index;
  slider.ariaValueText = timeOf(capture.utc);
  byId("capture-time").textContent = timeOf(isThere ? capture.utc : time);
  byId("capture-notes").textContent = isThere ? [`capture ${capture.id}`, ...capture.notes].join(" · ") : missing;
  byId("capture-link").textContent = time === undefined ? "" : isThere ? `Capture ${capture.id}` : "No capture here";
  if (shownIndex !== (shownIndex = isThere ? index : -1)) showStrips(isThere ? capture : null);
}

const pick = (capture, isStep) => capture && place.keep({ time: capture.utc, capture: capture.id }, isStep);

function move(direction, isWanted = () => true) {
  const index = slider.valueAsNumber, isBetween = shownIndex < 0 && (captures[index].utc - place.cursor("time")) * direction > 0;
  const onward = direction > 0 ? captures.slice(index + !isBetween) : captures.slice(0, index + isBetween).reverse();
  pick(onward.find(isWanted));
}

slider.addEventListener("input", () => pick(captures[slider.valueAsNumber], false));
for (const [id, direction] of [["earlier", -1], ["later", 1]]) {
  byId(id).addEventListener("click", () => move(direction));
  byId(`${id}-picture`).addEventListener("click", () => move(direction, (each) => each.picture));
  byId(`${id}-picture`).hidden = captures.every((each) => each.picture);
}
place.listeners.add(showCapture);
showCapture();
