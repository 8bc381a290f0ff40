"use strict";
// A chart's layers (see chart.py) as Plotly traces for one view, and as words at a cursor.

const VIRIDIS = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];
const BLUE_TO_RED = ["#145aac", "#e1e1e1", "#c82814"];
const cssColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const isDate = (axis) => axis.cursor === "time" || axis.cursor === "day";
// Plotly would take a number on a date axis as local time.
const onAxis = (axis, value) => (value === null || !isDate(axis) ? value : isoOf(value));
const isKnown = (layer, at) => [layer.x, layer.y, layer.utc, layer.value].every((each) => each?.[at] !== null);

function figureOf(value, unit = "") {
  const decimals = unit.startsWith("°") && Math.abs(value) >= 1 ? 1 : clamp(2 - Math.floor(Math.log10(Math.abs(value))), 0, 3);
  return `${+value.toFixed(decimals)}${/^[a-z]/i.test(unit) ? " " : ""}${unit}`;
}

// The rows to draw: those in view and their neighbours, less the dots that would fall on another.
function rowsInView(layer, view) {
  const [low, high] = view.x, rows = [], taken = new Set();
  const isIn = (at) => layer.x[at] >= low && layer.x[at] <= high;
  const cell = (value, [from, to], pixels) => Math.round(((value - from) / (to - from)) * pixels / 1.5);
  layer.x.forEach((x, at) => {
    if (layer.kind !== "dots") {
      if (view.isMap || !isKnown(layer, at) || isIn(at) || (layer.x[at - 1] ?? x) <= high && (layer.x[at + 1] ?? x) >= low) rows.push(at);
    } else if (isKnown(layer, at) && isIn(at)) {
      const key = `${cell(x, view.x, view.width)} ${view.isLog ? layer.y[at].toPrecision(2) : cell(layer.y[at], view.y, view.height)}`;
      if (!taken.has(key)) rows.push(at);
      taken.add(key);
    }
  });
  return rows;
}

function traceOf(layer, spec, view) {
  const has = (word) => layer.style.split(" ").includes(word);
  const color = cssColour(layer.style.split(" ").at(-1));
  const scatter = (x, y, more) => ({ x: x.map((each) => onAxis(spec.x, each)), y: y.map((each) => onAxis(spec.y, each)), ...more });
  const area = { mode: "lines", fill: "toself", fillcolor: color, line: { color, width: 1 }, opacity: has("solid") ? 1 : 0.35 };
  if (layer.kind === "grid") return heatmapOf(layer, spec, view);
  if (layer.kind === "boxes") {
    const x = layer.sides.flatMap(([left, right]) => [left, right, right, left, left, null]);
    const ends = layer.sides.map((sides) => [sides[2] ?? view.y[0], sides[3] ?? view.y[1]]);
    return scatter(x, ends.flatMap(([low, high]) => [low, low, high, high, low, null]), area);
  }
  const rows = rowsInView(layer, view);
  const pick = (values, from = rows) => from.map((at) => (isKnown(layer, at) ? values[at] : null));
  if (layer.kind === "band") {
    const runs = [[]];
    rows.forEach((at) => (isKnown(layer, at) ? runs.at(-1).push(at) : runs.push([])));
    const outline = (out, back) => runs.flatMap((run) => [...pick(out, run), ...pick(back, run).reverse(), null]);
    return scatter(outline(layer.x, layer.x), outline(layer.y, layer.top), area);
  }
  const [x, y] = [pick(layer.x), pick(layer.y)];
  if (layer.kind === "dots") return scatter(x, y, { mode: "markers", marker: { color, size: has("big") ? 9 : 3 } });
  if (has("dotted")) return scatter(x, y, { mode: "markers", marker: { color, size: 4 } });
  if (layer.kind === "tags") {
    const textfont = { color, size: has("big") ? 16 : 12, weight: 700, shadow: `0 0 3px ${cssColour("paper")}, 0 0 2px ${cssColour("paper")}` };
    return scatter(x, y, { mode: "text", text: pick(layer.texts).map((each) => ` ${each} `), textposition: has("right") ? "middle right" : has("below") ? "bottom center" : "top center", textfont });
  }
  const line = { color, width: has("wide") ? 8 : 1.5 }, opacity = has("faint") ? 0.3 : has("wide") ? 0.5 : 1;
  const isAlone = y.map((value, at) => value !== null && (y[at - 1] ?? null) === null && (y[at + 1] ?? null) === null);
  const marker = { color, size: isAlone.map((alone) => 4 * alone), line: { width: 0 } };
  return scatter(x, y, { line, opacity, ...(isAlone.includes(true) ? { mode: "lines+markers", marker } : { mode: "lines" }) });
}

// The step of a grid along an axis, and the cells that a range touches.
function cellsOf(axis, count, [low, high]) {
  const size = (axis.high - axis.low) / count, cell = (value) => (value - axis.low) / size;
  return { size, first: clamp(Math.floor(cell(low)), 0, count - 1), end: clamp(Math.floor(cell(high)) + 1, 1, count) };
}

const gridLevels = (layer) => (layer.cells ??= bytesOf(layer.levels));
const gridValue = (layer, level) => layer.least + (level - 1) * layer.step;

// No more cells than pixels, and each made of all the cells that it covers.
function heatmapOf(layer, spec, view) {
  const levels = gridLevels(layer), z = [];
  const across = cellsOf(spec.x, levels.length / layer.rows, view.x), up = cellsOf(spec.y, layer.rows, view.y);
  const wide = Math.ceil((across.end - across.first) / view.width), tall = Math.ceil((up.end - up.first) / view.height);
  for (let bottom = up.first; bottom < up.end; bottom += tall) {
    z.push([]);
    for (let left = across.first; left < across.end; left += wide) {
      let sum = 0, count = 0, extreme = 0;
      for (let column = left; column < Math.min(left + wide, across.end); column++) {
        for (let row = bottom; row < Math.min(bottom + tall, up.end); row++) {
          const level = levels[column * layer.rows + row], value = gridValue(layer, level);
          if (!level) continue;
          sum += value;
          count++;
          if (Math.abs(value) > Math.abs(extreme)) extreme = value;
        }
      }
      z.at(-1).push(count ? (layer.diverges ? extreme : sum / count) : null);
    }
  }
  const colours = layer.diverges ? BLUE_TO_RED : VIRIDIS;
  return {
    type: "heatmap", z, zmin: layer.low, zmax: layer.high, showscale: false,
    colorscale: colours.map((colour, at) => [at / (colours.length - 1), colour]),
    x0: isoOf(spec.x.low + (across.first + wide / 2) * across.size), dx: 1000 * wide * across.size,
    y0: spec.y.low + (up.first + tall / 2) * up.size, dy: tall * up.size,
  };
}

// The row nearest to a value, or -1 if that is further off than the layer's rows usually lie apart.
function nearestRow(layer, values, value) {
  if (layer.reach === undefined) {
    const steps = values.slice(1).map((each, at) => (each === null || values[at] === null ? 0 : Math.abs(each - values[at])));
    const known = steps.filter(Boolean).sort((a, b) => a - b);
    layer.reach = known[Math.floor(0.8 * known.length)] ?? 1;
  }
  let best = -1, least = Infinity;
  values.forEach((each, at) => {
    if (each !== null && Math.abs(each - value) < least) [best, least] = [at, Math.abs(each - value)];
  });
  return least <= layer.reach && isKnown(layer, best) ? best : -1;
}

// What a chart holds at x, and at y if that is known. On a map, x is the time.
function readingsOf(spec, x, y) {
  const words = [], { unit } = spec.y;
  let nearestText = { distance: Infinity };
  for (const layer of spec.layers) {
    if (layer.kind === "boxes") {
      const holds = ([left, right, low, high]) => x >= left && x < right && (!spec.calendar || (y >= low && y < high));
      const at = layer.sides.findIndex(holds);
      if (at >= 0) words.push(layer.texts[at] ?? layer.label);
    } else if (layer.kind === "grid") {
      const levels = gridLevels(layer), { first } = cellsOf(spec.x, levels.length / layer.rows, [x, x]);
      const column = levels.subarray(first * layer.rows, (first + 1) * layer.rows);
      const level = y === undefined ? 0 : column[cellsOf(spec.y, layer.rows, [y, y]).first];
      if (!column.some(Boolean)) words.push("no capture here, or only a flagged one");
      else if (y === undefined) words.push("tap an azimuth");
      else words.push(`azimuth ${y.toFixed(0)}°`, level ? `${gridValue(layer, level).toFixed(1)}${layer.unit}` : "unknown");
    } else if (layer.kind === "reading") {
      const at = nearestRow(layer, layer.utc, x);
      if (at >= 0) words.push(`${layer.label} ${layer.style ? figureOf(layer.value[at], layer.style) : layer.value[at]}`);
    } else if (spec.x.cursor && ["line", "dots", "band"].includes(layer.kind)) {
      const at = nearestRow(layer, layer.x, x);
      if (at < 0) continue;
      const values = [layer.y[at], layer.top?.[at]].filter((each) => each !== undefined).map((each) => figureOf(each, unit));
      const distance = Math.abs(layer.y[at] - y);
      if (!layer.texts && (layer.label || layer.kind !== "band")) words.push(`${layer.label} ${values.join(" to ")}`.trim());
      else if (layer.texts && distance < nearestText.distance) nearestText = { distance, text: `${layer.texts[at]}: ${values[0]}` };
    }
  }
  return [...new Set([...words, nearestText.text].filter(Boolean))];
}
