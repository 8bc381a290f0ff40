"use strict";

const byId = (id) => document.getElementById(id);
const bytes = (base64) => Array.from(atob(base64 ?? ""), (character) => character.charCodeAt(0));
const captures = JSON.parse(byId("captures").textContent);
const slider = byId("slider");
const canvases = document.querySelectorAll("#viewer canvas");

// A level is 0 where the skyline is unknown, and runs from 1 at the mirror's lower rim to 255 at its upper one.
function drawSkyline(capture) {
  const levels = bytes(capture.skyline);
  const doubts = bytes(capture.doubt);
  let line = "", ground = "", doubt = "";
  levels.forEach((level, column) => {
    if (!level) return;
    const x = ((column + 0.5) * 360) / levels.length;
    const point = `${x} ${255 - level}`;
    line += (levels[column - 1] ? "L" : "M") + point;
    ground += (levels[column - 1] ? "L" : `M${x} 254L`) + point + (levels[column + 1] ? "" : "V254z");
    if (doubts[column >> 3] & (128 >> column % 8)) doubt += `M${point}h0`;
  });
  for (const path of document.querySelectorAll("#viewer .skyline")) path.setAttribute("d", line);
  byId("ground").setAttribute("d", ground);
  byId("doubt").setAttribute("d", doubt);
  byId("capture-rims").textContent = levels.length ? `from ${capture.rims[0]}° to ${capture.rims[1]}°` : "(none)";
}

function drawStrips(image) {
  canvases.forEach((canvas, strip) => {
    canvas.width = image?.width ?? 0;
    canvas.height = (image?.height ?? 0) / canvases.length;
    if (image) canvas.getContext("2d").drawImage(image, 0, -strip * canvas.height);
  });
}

async function show(index) {
  slider.value = index;
  const capture = captures[slider.value];
  const image = capture.picture ? new Image() : null;
  if (image) {
    image.src = `data:image/webp;base64,${capture.picture}`;
    await image.decode();
    if (capture !== captures[slider.value]) return; // the slider has moved on
  }
  const time = new Date(capture.utc * 1000).toISOString().slice(0, 19).replace("T", " ");
  byId("capture-time").textContent = time;
  byId("capture-notes").textContent = [`capture ${capture.id}`, ...capture.notes].join(" · ");
  slider.setAttribute("aria-valuetext", time);
  drawStrips(image);
  drawSkyline(capture);
}

// The index of the capture for which `distance` is least.
function nearest(distance) {
  const distances = captures.map(distance);
  return distances.indexOf(Math.min(...distances));
}

slider.addEventListener("input", () => show(slider.valueAsNumber));
byId("earlier").addEventListener("click", () => show(slider.valueAsNumber - 1));
byId("later").addEventListener("click", () => show(slider.valueAsNumber + 1));
for (const plot of document.querySelectorAll("[data-start]")) {
  plot.addEventListener("click", (event) => {
    const box = plot.getBoundingClientRect();
    const [start, end] = [Number(plot.dataset.start), Number(plot.dataset.end)];
    const utc = start + ((event.clientX - box.left) / box.width) * (end - start);
    show(nearest((capture) => Math.abs(capture.utc - utc)));
    byId("viewer").scrollIntoView();
  });
}
// Start near the middle, at a capture with nothing amiss.
show(nearest((capture, index) => Math.abs(index - captures.length / 2) + captures.length * capture.notes.length));
