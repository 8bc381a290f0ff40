"use strict";
// In flight and on a route: large figures, which go blank rather than stale.

const FRESH_MS = 5000;
const TRAIL_MS = 300; // each frame shown is one that the tracker does not get
const MOST_REVISITS = 20;
const heard = new Map(); // the newest message of each kind, and when it came
const degrees = (value) => (value == null ? "–" : `${`${Math.round(value) % 360}`.padStart(3, 0)}°`);
const within = (sigma) => (sigma == null ? "" : ` ±${sigma.toFixed(sigma < 10 ? 1 : 0)}°`);
const fresh = (name) => (performance.now() - heard.get(name)?.ms < FRESH_MS ? heard.get(name).message : {});

function showFigures() {
  if (!isShown(byId("figures"))) return;
  const row = fresh("bearing"), { steering_deg: steering } = fresh("steering");
  const cameras = [...heard.keys()].filter((name) => name.startsWith("glare "));
  const wind = row.wind_mps == null ? "–" : `${row.wind_mps.toFixed(0)} m/s ${degrees(row.wind_from_deg)}`;
  byId("figures").replaceChildren(
    fact(`course${within(row.course_sigma_deg)}`, degrees(row.course_deg), "bearing"),
    fact(`heading${within(row.heading_sigma_deg)}`, degrees(row.heading_deg), "bearing"),
    fact("ground speed", row.speed_mps == null ? "–" : `${row.speed_mps.toFixed(1)} m/s`),
    status?.route
      ? fact("steer", steering === undefined ? "–" : steering === null ? "no trail" : `${Math.abs(steering).toFixed(0)}° ${steering < 0 ? "left" : "right"}`)
      : fact("wind, from", wind),
    ...cameras.map((name) => fact(name.replace(" ", ", "), fresh(name).glare || "–", fresh(name).glare)),
    ...(status?.mode === "flight" && !cameras.length ? [fact("glare, once the heading is sure", "–")] : []),
  );
}

for (const type of ["bearing", "steering", "glare"]) {
  on(type, (message) => {
    heard.set(type === "glare" ? `glare ${message.camera}` : type, { message, ms: performance.now() });
    showFigures();
  });
}
setInterval(showFigures, 1000);

on("revisit", ({ utc_s, place: name, score }) => {
  const words = `${timeOf(utc_s).slice(11)} back at ${name}, score ${score.toFixed(2)}`, list = byId("revisits");
  if (list.firstChild?.textContent !== words) list.prepend(note(words));
  list.children[MOST_REVISITS]?.remove();
});

let isWatchingTrail = false;
on("status", async ({ moves, route, cameras = {} }) => {
  document.querySelector("nav a[href$=moving]").hidden = !moves;
  byId("route").hidden = !route;
  if (isWatchingTrail || !("forward" in cameras)) return;
  isWatchingTrail = true;
  const show = ({ whole }) => Object.assign(byId("trail"), { src: jpeg(whole), hidden: false });
  const isWanted = () => isShown(byId("route")) && status.running;
  await watchCamera(isWanted, () => ({ camera: "forward", x: 0.5, y: 0.5 }), show, byId("trail-words"), TRAIL_MS);
  [isWatchingTrail, byId("trail").hidden] = [false, true];
});

onPress(byId("mark"), async () => {
  const text = byId("mark-text").value, isStored = await ask("mark", { text });
  byId("mark-text").value = "";
  return note(`Marked at ${timeOf(status.utc_s).slice(11, 16)}${text && `: ${text}`}${isStored ? "" : ", but not yet on the disk"}`, !isStored);
});
