"use strict";
// Text from the data reaches the page only as textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const theme = getComputedStyle(document.documentElement);
const colour = name => theme.getPropertyValue(`--${name}`);
const COLOURS = 10, MOST_TIP_ROWS = 8, MOST_SHADED = 30, MARGIN = { left: 52, right: 14, top: 10, bottom: 38 };
const hiddenRuns = new Set();
let highlighted = null;

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addSwatch(parent, number) {
  add(parent, "span", { className: "swatch" }).style.background = `var(--run${number % COLOURS})`;
}

function exactText(value) {
  const size = Math.abs(value);
  return size && (size < 1e-4 || size >= 1e15) ? value.toExponential() : value.toLocaleString("en", { maximumSignificantDigits: 15 });
}

function tickText(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e15)) return Number(value.toPrecision(6)).toExponential();
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 6 }).replace("K", "k");
}

function ticks(low, high, count, least = 0) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(least, power * [1, 2, 5, 10].find(factor => factor * power >= rough));
  const first = Math.ceil(low / step);
  return Array.from({ length: count + 2 }, (_, at) => (first + at) * step + 0).filter(value => value <= high);
}

function extent(lists) {
  let low = Infinity, high = -Infinity;
  for (const list of lists) for (const value of list) {
    if (Number.isFinite(value)) { low = Math.min(low, value); high = Math.max(high, value); }
  }
  if (low > high) return [0, 1];
  const room = low < high ? 0 : Math.abs(low) / 10 || 1;
  return [low - room, high + room];
}

const isGrouped = () => Boolean(byId("grouped")?.checked);

class Plot {
  constructor(canvas, plot) {
    Object.assign(this, { canvas, plot, zoom: null, dragFrom: null, isInView: false, isStale: true });
    canvas.onpointerdown = event => { this.dragFrom = event.offsetX; };
    canvas.onpointerup = event => this.endDrag(event.offsetX);
    canvas.onpointermove = event => this.hover(event);
    canvas.onpointerleave = () => { this.dragFrom = null; byId("tip").hidden = true; this.restore(); };
    canvas.ondblclick = () => { this.zoom = null; this.draw(); };
    new ResizeObserver(() => this.refresh(true)).observe(canvas);
    new IntersectionObserver(entries => {
      this.isInView = entries.at(-1).isIntersecting;
      this.refresh(false);
    }, { rootMargin: "300px" }).observe(canvas);
  }

  // Hundreds of runs are slow to draw, so a plot waits until it comes into view.
  refresh(hasChanged) {
    this.isStale ||= hasChanged;
    if (this.isStale && this.isInView) this.draw();
  }

  shownLines() {
    const grouped = isGrouped(), { lines, bands } = this.plot;
    const shown = (grouped ? [...bands, ...lines.filter(line => !line.pooled)] : lines).filter(line => !hiddenRuns.has(line.run));
    return shown.map(line => {
      const run = data.runs[line.run], isBand = bands.includes(line);
      const name = (isBand ? data.groups[run.group].name : run.name) + (line.tag && ` · ${line.tag}`);
      return { ...line, name, isBand, entry: grouped ? run.group : line.run, colour: grouped ? data.groups[run.group].colour : run.colour };
    });
  }

  draw() {
    const { canvas } = this, width = canvas.clientWidth, height = canvas.clientHeight;
    if (!width) return;
    this.isStale = false;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.pen = canvas.getContext("2d", { willReadFrequently: true }), lines = this.lines = this.shownLines(), isLog = byId("log").checked;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const broken = this.plot.lines.filter(line => !hiddenRuns.has(line.run)).flatMap(line => line.nonFinite);
    const scaled = value => value === null ? NaN : isLog ? Math.log10(value) : value;
    const [x0, x1] = this.zoom ?? extent([broken, ...lines.map(line => line.x)]);
    const inView = (line, values = []) => values.filter((_, at) => line.x[at] >= x0 && line.x[at] <= x1).map(scaled);
    // The interval of a few seeds may be far wider than all that was logged, so bands do not set the range.
    const logged = this.plot.lines.filter(line => !hiddenRuns.has(line.run));
    const [low, high] = extent(logged.flatMap(line => (isGrouped() ? [line.y] : [line.y, line.low, line.high]).map(each => inView(line, each))));
    const y0 = low - (high - low) / 25, y1 = high + (high - low) / 25;
    const box = this.box = { x: MARGIN.left, y: MARGIN.top, width: width - MARGIN.left - MARGIN.right, height: height - MARGIN.top - MARGIN.bottom };
    const alongY = value => box.y + (y1 - value) / (y1 - y0) * box.height;
    this.toX = value => box.x + (value - x0) / (x1 - x0) * box.width;
    this.fromX = pixel => x0 + (pixel - box.x) / box.width * (x1 - x0);
    this.toY = value => alongY(scaled(value));

    pen.font = "11px system-ui, sans-serif";
    const rule = (x, y, across, down) => { pen.fillStyle = colour("grid"); pen.fillRect(Math.round(x), Math.round(y), across, down); };
    const label = (text, x, y, align, most) => { pen.fillStyle = colour("muted"); pen.textAlign = align; pen.fillText(text, x, y, most); };
    for (const value of ticks(y0, y1, 6, isLog && y1 - y0 > 2 ? 1 : 0)) {
      rule(box.x, alongY(value), box.width, 1);
      label(tickText(isLog ? Number((10 ** value).toPrecision(3)) : value), box.x - 6, alongY(value) + 4, "right", box.x - 6);
    }
    for (const value of ticks(x0, x1, 6)) {
      rule(this.toX(value), box.y, 1, box.height);
      label(tickText(value), this.toX(value), box.y + box.height + 15, "center");
    }
    label(this.plot.unit, box.x + box.width / 2, height - 4, "center");
    pen.fillStyle = colour("bad");
    for (const x of broken) if (x >= x0 && x <= x1) pen.fillText("✕", this.toX(x), box.y + 4);

    pen.save();
    pen.beginPath();
    pen.rect(box.x - 3, box.y, box.width + 6, box.height);
    pen.clip();
    for (const line of lines) if (line.low) this.shade(line);
    for (const line of lines) this.stroke(line);
    pen.restore();
    this.picture = pen.getImageData(0, 0, canvas.width, canvas.height);
  }

  // The stretches in which all of these lists can be drawn, as positions.
  stretches(...lists) {
    const found = [[]];
    lists[0].forEach((_, at) => lists.every(list => Number.isFinite(this.toY(list[at]))) ? found.at(-1).push(at) : found.push([]));
    return found.filter(stretch => stretch.length);
  }

  choosePen(line, alpha) {
    this.pen.fillStyle = this.pen.strokeStyle = colour(`run${line.colour % COLOURS}`);
    this.pen.globalAlpha = alpha * (highlighted === null || highlighted === line.entry ? 1 : 0.1);
  }

  shade(line) {
    const { pen } = this;
    this.choosePen(line, this.lines.length > MOST_SHADED ? 0.04 : 0.14);
    for (const stretch of this.stretches(line.low, line.high)) {
      pen.beginPath();
      for (const at of stretch) pen.lineTo(this.toX(line.x[at]), this.toY(line.low[at]));
      for (const at of stretch.reverse()) pen.lineTo(this.toX(line.x[at]), this.toY(line.high[at]));
      pen.fill();
    }
  }

  stroke(line) {
    const { pen } = this;
    this.choosePen(line, 1);
    Object.assign(pen, { lineWidth: this.lines.length > MOST_SHADED ? 1 : 1.5, lineJoin: "round" });
    for (const stretch of this.stretches(line.y)) {
      pen.beginPath();
      for (const at of stretch) pen.lineTo(this.toX(line.x[at]), this.toY(line.y[at]));
      pen.stroke();
      if (stretch.length === 1) this.dot(line, stretch[0]);
    }
  }

  dot(line, at) {
    this.pen.beginPath();
    this.pen.arc(this.toX(line.x[at]), this.toY(line.y[at]), 3, 0, 2 * Math.PI);
    this.pen.fill();
  }

  restore() {
    if (this.picture) this.pen.putImageData(this.picture, 0, 0);
  }

  endDrag(pixel) {
    const from = this.dragFrom;
    this.dragFrom = null;
    if (from === null || Math.abs(pixel - from) < 6) return;
    this.zoom = [this.fromX(Math.min(from, pixel)), this.fromX(Math.max(from, pixel))];
    this.draw();
  }

  // Of each line that reaches the pointer, the nearest point. Those nearest in height come first.
  pointsAt(x, y) {
    const found = [];
    for (const line of this.lines) {
      if (!line.x.length || x < this.toX(line.x[0]) - 12 || x > this.toX(line.x.at(-1)) + 12) continue;
      const away = at => Math.abs(this.toX(line.x[at]) - x) + Math.abs(this.toY(line.y[at]) - y) / 1000;
      const at = line.x.reduce((best, _, next) => away(next) < (best < 0 ? Infinity : away(best)) ? next : best, -1);
      if (at >= 0) found.push({ line, at, distance: Math.abs(this.toY(line.y[at]) - y) });
    }
    return found.sort((one, other) => one.distance - other.distance);
  }

  hover(event) {
    if (this.isStale) this.draw();
    const { pen, box } = this, tip = byId("tip"), x = event.offsetX, points = this.pointsAt(x, event.offsetY);
    this.restore();
    Object.assign(pen, { fillStyle: colour("muted"), globalAlpha: this.dragFrom === null ? 0.6 : 0.2 });
    pen.fillRect(x, box.y, this.dragFrom === null ? 1 : this.dragFrom - x, box.height);
    tip.replaceChildren();
    const listed = points.slice(0, MOST_TIP_ROWS).sort((one, other) => other.line.y[other.at] - one.line.y[one.at]);
    for (const { line, at } of listed) {
      this.choosePen(line, 1);
      this.dot(line, at);
      const row = add(tip, "div"), count = line.n?.[at] ?? 1;
      const range = line.low?.[at] == null ? "" : `, ${exactText(line.low[at])} to ${exactText(line.high[at])}`;
      const basis = line.isBand ? ` (n = ${count}${range})` : count > 1 ? ` (mean of ${count}${range})` : "";
      addSwatch(row, line.colour);
      row.append(line.name);
      add(row, "b", { textContent: exactText(line.y[at]) });
      add(row, "span", { className: "muted", textContent: `at ${exactText(line.x[at])}${basis}` });
    }
    pen.globalAlpha = 1;
    if (points.length > listed.length) add(tip, "div", { className: "muted", textContent: `and ${points.length - listed.length} more` });
    tip.hidden = !listed.length;
    const fitted = (at, size, room) => `${Math.max(4, at + size + 24 < room ? at + 16 : at - size - 16)}px`;
    tip.style.left = fitted(event.clientX, tip.offsetWidth, innerWidth);
    tip.style.top = fitted(event.clientY, tip.offsetHeight, innerHeight);
  }
}

const plots = [...document.querySelectorAll(".plot canvas")].map((canvas, at) => new Plot(canvas, data.plots[at]));

const drawAll = () => plots.forEach(plot => plot.refresh(true));

function fillLegend() {
  const grouped = isGrouped(), legend = byId("legend");
  hiddenRuns.clear();
  legend.replaceChildren();
  (grouped ? data.groups : data.runs).forEach(({ name, colour: number }, entry) => {
    const members = grouped ? data.runs.flatMap((run, at) => run.group === entry ? [at] : []) : [entry];
    const button = add(legend, "button", { ariaPressed: "true" });
    addSwatch(button, number);
    button.append(name);
    button.onpointerenter = () => { highlighted = hiddenRuns.has(members[0]) ? null : entry; drawAll(); };
    button.onpointerleave = () => { highlighted = null; drawAll(); };
    button.onclick = () => {
      const wasHidden = hiddenRuns.has(members[0]);
      for (const run of members) wasHidden ? hiddenRuns.delete(run) : hiddenRuns.add(run);
      button.ariaPressed = String(wasHidden);
      highlighted = null;
      drawAll();
    };
  });
}

function setUpClip(figure, clip) {
  const [image, slider, output, play] = ["img", "input", "output", ".play"].map(name => figure.querySelector(name));
  const last = slider.max = clip.order.length - 1;
  let frame = 0, timer = null;
  function show(wanted) {
    frame = slider.value = Math.max(0, Math.min(last, wanted));
    image.src = `data:image/webp;base64,${clip.pictures[clip.order[frame]]}`;
    const cut = clip.total > last + 1 ? `the rest of its ${clip.total} frames is left out` : "";
    output.textContent = [`Frame ${frame} of ${last}`, clip.captions[frame], cut].filter(Boolean).join(" · ");
  }
  function pause() { clearTimeout(timer); timer = null; play.textContent = "Play"; }
  function playOn(due) {
    if (frame === last) return pause();
    const next = Math.max(due + 1000 * clip.durations[frame], performance.now());
    timer = setTimeout(() => { show(frame + 1); playOn(next); }, next - performance.now());
  }
  const go = wanted => { pause(); show(wanted); };
  play.onclick = () => {
    if (timer !== null) return pause();
    if (frame === last) show(0);
    play.textContent = "Pause";
    playOn(performance.now());
  };
  figure.querySelector(".back").onclick = () => go(frame - 1);
  figure.querySelector(".forward").onclick = () => go(frame + 1);
  slider.oninput = () => go(Number(slider.value));
  figure.onkeydown = event => {
    const wanted = { ArrowLeft: frame - 1, ArrowRight: frame + 1, Home: 0, End: last }[event.key];
    if (wanted !== undefined) go(wanted);
    else if (event.key === " " && event.target.tagName !== "BUTTON") play.click();
    else return;
    event.preventDefault();
  };
  image.onload = () => image.classList.toggle("small", image.naturalHeight < 140);
  for (const [at, note] of clip.bookmarks) add(figure, "button", { textContent: `Frame ${at}${note && ": "}${note}`, onclick: () => go(at) });
  show(0);
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0], sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = row => row.cells[heading.cellIndex].textContent, number = row => parseFloat(text(row).replaceAll(",", ""));
  const order = (one, other) => number(one) - number(other) || text(one).localeCompare(text(other), "en", { numeric: true });
  body.append(...[...body.rows].sort((one, other) => !text(one) - !text(other) || sign * order(one, other)));
}

for (const heading of document.querySelectorAll("th")) heading.onclick = () => sortBy(heading);
for (const { id, firstElementChild } of document.querySelectorAll("section")) {
  add(document.querySelector("nav"), "a", { href: `#${id}`, textContent: firstElementChild.textContent });
}
document.querySelectorAll(".clip").forEach((figure, at) => setUpClip(figure, data.clips[at]));
if (plots.length) {
  fillLegend();
  onbeforeprint = () => plots.forEach(plot => plot.draw());
  byId("log").onchange = matchMedia("(prefers-color-scheme: dark)").onchange = () => drawAll();
  byId("grouped")?.addEventListener("change", () => { fillLegend(); drawAll(); });
}
