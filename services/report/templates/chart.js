"use strict";
// One chart: Plotly draws it, and this adds the shared cursor, the readout, and zooming by button and key.

const MARGIN = { l: 48, r: 14, t: 6, b: 38 };
const DAY_S = 86400;
const isTouch = matchMedia("(pointer: coarse)").matches;

class ChartView {
  static library = Promise.resolve(); // settles once Plotly has loaded

  // The figure holds a heading and, unless `show` will give it, its packed chart. It is drawn once it is in sight.
  constructor(figure, name) {
    Object.assign(this, { figure, name, plot: element("div"), readout: element("output"), legend: element("figcaption") });
    this.marker = element("div", { className: "marker", hidden: true });
    this.frame = element("div", { className: "plot", tabIndex: 0, role: "img" }, this.plot, this.marker);
    this.frame.ariaLabel = `${figure.querySelector("h3").textContent}. Arrow keys move the cursor, and + and - zoom.`;
    this.typed = element("input", { hidden: true, onchange: () => this.type() });
    this.keys = element("div", { style: "display:contents" });
    this.legend.append(this.keys, this.typed);
    const tools = [["+", "Zoom in", 0.4, 0], ["−", "Zoom out", 2.5, 0], ["‹", "Pan left", 1, -0.5], ["›", "Pan right", 1, 0.5]]
      .map(([sign, title, factor, shift]) => element("button", { title, ariaLabel: title, onclick: () => this.zoom(factor, shift) }, sign));
    tools.push(element("button", { ariaLabel: "Show all", onclick: () => this.reset() }, "all"));
    figure.querySelector("h3").after(element("div", { className: "framed" }, this.frame, element("div", { className: "tools" }, ...tools)), this.readout, this.legend);
    this.listen();
  }

  static adopt(root) {
    root.querySelectorAll("figure.chart:has(script)").forEach((figure, at) => new ChartView(figure, `chart${at}`));
  }

  show(spec) {
    this.spec = spec;
    this.drawn = null;
    return this.refresh();
  }

  get track() { return this.spec.layers.find((layer) => layer.kind === "track"); }
  get cursorName() { return this.spec.x.cursor || "time"; }
  // The charts of a section zoom together along an axis that they share.
  get zoomName() { return `x.${this.spec.x.cursor ? `${this.figure.closest("section").id}.${this.spec.x.cursor}` : this.name}`; }

  listen() {
    const refresh = () => (this.figure.isConnected ? this.refresh() : place.listeners.delete(refresh));
    place.listeners.add(refresh);
    new ResizeObserver(refresh).observe(this.frame);
    new IntersectionObserver((entries) => {
      this.isInSight = entries.at(-1).isIntersecting;
      refresh();
    }, { rootMargin: "200px" }).observe(this.figure);
    this.frame.addEventListener("pointermove", (event) => {
      if (this.view && (event.pointerType !== "mouse" || !event.buttons)) place.hover(this.pointAt(event));
    });
    for (const name of ["pointerleave", "pointercancel"]) this.frame.addEventListener(name, () => place.hover({}));
    this.frame.addEventListener("pointerdown", (down) => {
      for (const each of document.querySelectorAll(".chart")) each.classList.toggle("touched", each === this.figure);
      const done = new AbortController();
      addEventListener("pointercancel", () => done.abort(), { signal: done.signal });
      addEventListener("pointerup", (up) => {
        done.abort();
        const isDrag = !isTouch && Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 5;
        if (this.view && !isDrag) place.keep(this.pointAt(up));
        this.frame.focus({ preventScroll: true });
      }, { signal: done.signal, capture: true });
    }, true);
    this.frame.addEventListener("dblclick", () => this.reset());
    this.frame.addEventListener("keydown", (event) => {
      const steps = event.shiftKey ? 10 : 1;
      const action = {
        ArrowLeft: () => this.step(-steps), ArrowRight: () => this.step(steps), 0: () => this.reset(),
        "+": () => this.zoom(0.4), "=": () => this.zoom(0.4), "-": () => this.zoom(2.5),
      }[event.key];
      if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    });
  }

  async refresh() {
    const packed = this.figure.querySelector("script");
    if (!this.isInSight || !(this.spec || packed)) return;
    this.spec ??= await (this.unpacked ??= unpack(packed.textContent).then(JSON.parse));
    await ChartView.library;
    if (!this.frame.clientWidth) return;
    const view = this.currentView(), drawn = JSON.stringify(view);
    this.view = view;
    if (drawn !== this.drawn) this.draw(view);
    this.drawn = drawn;
    this.showCursor();
  }

  currentView() {
    const { x, y, layers } = this.spec, range = (name) => (place.numbers(name).length === 2 ? place.numbers(name) : null);
    const view = { x: range(this.zoomName) ?? [x.low, x.high], y: range(`y.${this.name}`) ?? [y.low, y.high] };
    if (range(this.zoomName) && !range(`y.${this.name}`) && x.cursor && !this.spec.picture) {
      let [low, high] = [Infinity, -Infinity]; // rescale to what is in view
      for (const layer of layers.filter((each) => ["line", "dots"].includes(each.kind))) {
        layer.x.forEach((each, at) => {
          if (each >= view.x[0] && each <= view.x[1] && isKnown(layer, at)) [low, high] = [Math.min(low, layer.y[at]), Math.max(high, layer.y[at])];
        });
      }
      if (high > low) view.y = y.log ? [low / 1.2, high * 1.2] : [low - (high - low) / 12, high + (high - low) / 12];
    }
    const width = this.frame.clientWidth - MARGIN.l - MARGIN.r, height = this.frame.clientHeight - MARGIN.t - MARGIN.b;
    if (this.track) { // one scale both ways
      const scale = Math.max((view.x[1] - view.x[0]) / width, (view.y[1] - view.y[0]) / height);
      const about = ([low, high], pixels) => [-1, 1].map((side) => (low + high + side * scale * pixels) / 2);
      Object.assign(view, { x: about(view.x, width), y: about(view.y, height) });
    }
    return { ...view, width, height, isMap: !!this.track, isLog: y.log };
  }

  draw(view) {
    const { spec } = this, drawn = spec.layers.filter((layer) => layer.kind !== "reading");
    const axis = (of, range, more) => ({
      type: isDate(of) ? "date" : of.log ? "log" : "linear",
      range: range.map((end) => (of.log ? Math.log10(end) : onAxis(of, end))),
      gridcolor: cssColour("rule"), showgrid: !spec.picture, zeroline: false, tickangle: 0, automargin: false,
      ...(of.unit === "°" && { ticksuffix: "°" }), ...(of.log && { dtick: range[1] / range[0] > 30 ? 1 : "D2" }),
      ...(of.cursor === "day" && { tickformat: "%e %b" }), ...more,
      ...(of.ticks?.length && range[0] === of.low && range[1] === of.high &&
        { tickvals: of.ticks.map(([value]) => onAxis(of, value)), ticktext: of.ticks.map(([, text]) => text) }),
    });
    const layout = {
      width: view.width + MARGIN.l + MARGIN.r, height: view.height + MARGIN.t + MARGIN.b,
      margin: { ...MARGIN, autoexpand: false }, showlegend: false, hovermode: false, dragmode: !isTouch && "zoom",
      paper_bgcolor: "#0000", plot_bgcolor: cssColour("tint"), font: { family: "system-ui, sans-serif", size: 12, color: cssColour("quiet") },
      xaxis: axis(spec.x, view.x, { nticks: Math.ceil(view.width / 80) + 1 }),
      yaxis: axis(spec.y, view.y, { nticks: Math.ceil(view.height / 35) + 1 }),
      images: spec.picture ? [{ xref: "x", yref: "y", x: 0, sizex: 360, sizing: "stretch", layer: "below", ...spec.picture }] : [],
    };
    const config = { displayModeBar: false, doubleClick: false, showTips: false, showAxisRangeEntryBoxes: false };
    const isFirst = !this.plot.on;
    Plotly.react(this.plot, drawn.map((layer) => traceOf(layer, spec, view)), layout, config);
    if (isFirst) this.plot.on("plotly_relayout", (change) => this.dragged(change));
    this.showLegend(drawn);
  }

  showLegend(layers) {
    const named = new Map(layers.filter((layer) => layer.label).map((layer) => [layer.label, layer]));
    const entries = [...named].map(([label, { kind, style }]) => element("span", {}, element("i", { className: `${kind} ${style}` }), label));
    for (const { low, high, unit, diverges } of layers.filter((layer) => layer.kind === "grid")) {
      const style = `width:6em;background:linear-gradient(90deg,${diverges ? BLUE_TO_RED : VIRIDIS})`;
      entries.push(element("span", {}, `${Math.round(low) || 0}${unit} `, element("i", { style }), `${high.toFixed(0)}${unit}`));
    }
    if (this.spec.x.label) entries.push(element("span", { className: "quiet" }, this.spec.x.label));
    this.keys.replaceChildren(...entries);
    const typed = { azimuth: { type: "number", min: 0, max: 360, step: "any" }, day: { type: "date" } }[this.cursorName];
    if (typed) Object.assign(this.typed, typed, { hidden: false, placeholder: this.cursorName, ariaLabel: this.cursorName });
  }

  dragged(change) {
    const range = (letter) => {
      const of = this.spec[letter], ends = this.plot.layout[`${letter}axis`].range;
      return ends.map((end) => (isDate(of) ? utcOf(end) : of.log ? 10 ** end : end));
    };
    const moved = (letter) => Object.keys(change).some((key) => key.startsWith(`${letter}axis.range`));
    place.keep({ ...(moved("x") && { [this.zoomName]: range("x") }), ...(moved("y") && { [`y.${this.name}`]: range("y") }) });
  }

  zoom(factor, shift = 0) {
    const scaled = (axis, [low, high], centre, by) => {
      const span = Math.min((high - low) * factor, axis.high - axis.low);
      const isIn = centre >= low && centre <= high && !shift;
      const start = clamp((isIn ? centre : (low + high) / 2) + (by - 0.5) * span, axis.low, axis.high - span);
      return span < (axis.high - axis.low) * 0.999 ? [start, start + Math.max(span, isDate(axis) ? 2 : 0.02)] : null;
    };
    const { x, y } = this.cursorPoint() ?? {}, isBoth = this.track || (this.spec.picture && y !== undefined);
    const yRange = isBoth ? scaled(this.spec.y, this.view.y, y, 0) : null;
    place.keep({ [this.zoomName]: scaled(this.spec.x, this.view.x, x, shift), [`y.${this.name}`]: yRange });
  }

  reset() { place.keep({ [this.zoomName]: null, [`y.${this.name}`]: null }); }

  step(count) {
    const { spec, view } = this, times = this.track?.utc.filter((each) => each !== null);
    const [low, high] = times ? [times[0], times.at(-1)] : spec.calendar ? [spec.y.high, spec.y.low] : view.x;
    const usual = spec.calendar ? 300 : (high - low) / 360;
    const size = { day: DAY_S, time: Math.ceil(usual) }[this.cursorName] ?? usual, now = place.cursor(this.cursorName);
    place.keep({ [this.cursorName]: now >= low && now <= high ? clamp(now + count * size, low, high) : low }, false);
  }

  type() {
    const { low } = this.spec.x, { value } = this.typed;
    if (!value) return;
    place.keep({ [this.cursorName]: this.cursorName === "day" ? utcOf(isoOf(low + DAY_S).slice(0, 4) + value.slice(-6)) : +value });
  }

  // The cursors that a pointer sets.
  pointAt(event) {
    const box = this.frame.getBoundingClientRect(), { view, track } = this;
    const across = clamp((event.clientX - box.left - MARGIN.l) / view.width, 0, 1);
    const up = clamp(1 - (event.clientY - box.top - MARGIN.t) / view.height, 0, 1);
    const x = view.x[0] + across * (view.x[1] - view.x[0]), y = view.y[0] + up * (view.y[1] - view.y[0]);
    if (this.spec.calendar) return { time: Math.floor(y / DAY_S) * DAY_S + x * 3600 };
    if (!track) {
      const hasHeight = this.spec.picture || this.spec.layers.some((layer) => layer.kind === "grid" || (layer.kind === "line" && layer.texts));
      return { [this.cursorName]: this.cursorName === "day" ? Math.round(x / DAY_S) * DAY_S : x, ...(hasHeight && { [`at.${this.name}`]: y }) };
    }
    const distance = (at) => (isKnown(track, at) ? Math.hypot(track.x[at] - x, track.y[at] - y) : Infinity);
    return { time: track.utc[track.x.reduce((best, _, at) => (distance(at) < distance(best) ? at : best), 0)] };
  }

  // Where the cursor is on this chart.
  cursorPoint() {
    const value = place.cursor(this.cursorName), { track, spec } = this;
    if (value === undefined) return null;
    if (spec.calendar) return { x: (value % DAY_S) / 3600, y: (Math.floor(value / DAY_S) + 0.5) * DAY_S, isPoint: true };
    if (!track) return { x: value, y: place.cursor(`at.${this.name}`) };
    const at = nearestRow(track, track.utc, value);
    return at < 0 ? {} : { x: track.x[at], y: track.y[at], isPoint: true };
  }

  showCursor() {
    const point = this.cursorPoint(), { view, spec } = this, value = place.cursor(this.cursorName);
    const share = (at, [low, high]) => (at - low) / (high - low);
    const across = share(point?.x, view.x), down = point?.isPoint ? 1 - share(point.y, view.y) : 0;
    this.marker.hidden = !(across >= 0 && across <= 1 && down >= 0 && down <= 1);
    this.marker.classList.toggle("point", !!point?.isPoint);
    this.marker.style = `left:${MARGIN.l + across * view.width}px;top:${MARGIN.t + down * view.height}px;--height:${view.height}px`;
    if (!point) return this.readout.replaceChildren(element("span", { className: "quiet" }, "Tap or point to read values and to zoom."));
    const day = () => new Date(value * 1000).toLocaleDateString("en-GB", { day: "numeric", month: "long", timeZone: "UTC" });
    const where = { time: () => timeOf(value), azimuth: () => `azimuth ${value.toFixed(1)}°`, day }[this.cursorName]();
    const isOutside = !this.track && !(point.x >= spec.x.low && point.x <= spec.x.high);
    const words = isOutside ? [] : readingsOf(spec, this.track ? value : point.x, point.y);
    this.readout.replaceChildren(element("b", {}, where), ` ${words.join(" · ") || "nothing here"}`);
    if (this.cursorName === "day" && document.activeElement !== this.typed) this.typed.value = isoOf(value).slice(0, 10);
  }
}

// A panorama with its skyline. `strip` says which of `strips` pictures, one above the other, to show.
function panoramaSpec({ source, strip = 0, strips = 1, rims: [bottom, top], elevations, doubts }) {
  const x = elevations.map((_, column) => ((column + 0.5) * 360) / elevations.length), span = top - bottom;
  const layers = [
    { kind: "line", style: "orange", label: "skyline", x, y: elevations },
    { kind: "dots", style: "red", label: "unsure, or at least", x, y: elevations.map((each, at) => (doubts[at] ? each : null)) },
  ];
  return {
    x: { low: 0, high: 360, unit: "°", cursor: "azimuth", ticks: [0, 90, 180, 270, 360].map((each) => [each, `${each}°`]) },
    y: { low: bottom, high: top, unit: "°" },
    layers: layers.filter((layer) => layer.y.some((each) => each !== null)),
    picture: source && { source, y: top + strip * span, sizey: strips * span },
  };
}
