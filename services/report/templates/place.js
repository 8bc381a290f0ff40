"use strict";
// The reader's place: cursors, zooms and open tables. It lives in the address, so Back and reload keep it.

const byId = (id) => document.getElementById(id);
const isoOf = (utc) => new Date(Math.round(utc * 1000)).toISOString().slice(0, 23).replace("T", " ");
const timeOf = (utc) => isoOf(Math.round(utc)).slice(0, 19);
const utcOf = (text) => Date.parse(`${text.includes(":") ? text.replace(" ", "T") : `${text}T00:00`}Z`) / 1000;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// Strings among the children become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function bytesOf(base64) {
  const text = atob(base64 ?? ""), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function unpack(base64) {
  return new Response(new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const place = {
  kept: new URLSearchParams(location.hash.slice(1)),
  hovered: {}, // cursors under a pointer, which are not kept
  listeners: new Set(),

  numbers: (name) => place.kept.get(name)?.split("_").map(Number).filter(Number.isFinite) ?? [],
  cursor: (name) => place.hovered[name] ?? place.numbers(name)[0],
  notify: () => place.listeners.forEach((listener) => listener()),

  // A step is a change that Back undoes. Null removes a name.
  keep(changes, isStep = true) {
    for (const [name, value] of Object.entries(changes)) {
      delete place.hovered[name];
      if (value === null) place.kept.delete(name);
      else place.kept.set(name, [value].flat().map((each) => (each.toFixed ? +each.toFixed(3) : each)).join("_"));
    }
    try {
      history[isStep && `#${place.kept}` !== location.hash ? "pushState" : "replaceState"](null, "", `#${place.kept}`);
    } catch {} // Safari allows only so many in a minute, and the next one catches up
    place.notify();
  },

  hover(changes) {
    place.hovered = changes;
    place.notify();
  },
};

addEventListener("popstate", () => {
  place.kept = new URLSearchParams(location.hash.slice(1));
  place.hover({});
});
