// @ts-check
// Draws the wave timeline of report.html. The data is timelineData in html.go.
"use strict";

/** @typedef {{pc: string, text: string, source: string, activity: number}} Instruction */
/** @typedef {{start: number, end: number, instruction: Instruction, detail: number}} Span */
/** @typedef {{name: string, pipe: boolean, spans: Span[], top: number, height: number}} Track */

const LABEL_WIDTH = 112, AXIS_HEIGHT = 22, FIRST_VIEW_CYCLES = 8000, NARROWEST_VIEW_CYCLES = 32;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{stalls: string[], activities: string[], instructions: Instruction[], tracks: {name: string, pipe: boolean, spans: number[]}[]}} */
const data = JSON.parse(byId("timeline-data").textContent ?? "");
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("#timeline canvas"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** @param {number[]} packed @returns {Span[]} */
function unpack(packed) {
  const spans = [];
  for (let i = 0, end = 0; i < packed.length; i += 4) {
    const start = end + packed[i];
    end = start + packed[i + 1];
    spans.push({ start, end, instruction: data.instructions[packed[i + 2]], detail: packed[i + 3] });
  }
  return spans;
}

let canvasHeight = AXIS_HEIGHT;
/** @type {Track[]} */
const tracks = data.tracks.map(({ name, pipe, spans }) => {
  const track = { name, pipe, spans: unpack(spans), top: canvasHeight, height: pipe || data.tracks.length > 24 ? 12 : 20 };
  canvasHeight += track.height + (pipe ? 10 : 2);
  return track;
});
const first = Math.min(...tracks.map((track) => track.spans[0].start));
const last = Math.max(...tracks.map((track) => track.spans[track.spans.length - 1].end));
const view = { start: first, cycles: last - first };

const pixelsPerCycle = () => (canvas.clientWidth - LABEL_WIDTH) / view.cycles;
/** @param {number} cycle */
const toX = (cycle) => LABEL_WIDTH + (cycle - view.start) * pixelsPerCycle();
/** @param {number} x */
const toCycle = (x) => view.start + (x - LABEL_WIDTH) / pixelsPerCycle();

/** Finds the first span that ends after a cycle. @param {Span[]} spans @param {number} cycle */
function search(spans, cycle) {
  let low = 0, high = spans.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle].end > cycle) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {(name: string) => string} colour */
function drawAxis(colour) {
  const decade = 10 ** Math.floor(Math.log10(view.cycles / 6));
  const step = decade * ([5, 2].find((factor) => factor * decade <= view.cycles / 6) ?? 1);
  for (let cycle = Math.ceil(view.start / step) * step; cycle < view.start + view.cycles; cycle += step) {
    pen.fillStyle = colour("line");
    pen.fillRect(toX(cycle), 2, 1, canvasHeight);
    pen.fillStyle = colour("quiet");
    pen.fillText(cycle.toLocaleString("en"), toX(cycle) + 4, 9);
  }
}

/** @param {Track} track @param {string[]} palette */
function drawSpans(track, palette) {
  const scale = pixelsPerCycle(), ratio = window.devicePixelRatio;
  /** @param {number} cycle */
  const edge = (cycle) => Math.round((LABEL_WIDTH + Math.max(cycle - view.start, 0) * scale) * ratio) / ratio;
  for (let i = search(track.spans, view.start); i < track.spans.length; i++) {
    const { start, end, instruction, detail } = track.spans[i];
    if (start > view.start + view.cycles) break;
    const x = edge(start), width = edge(end) - x;
    if (width === 0) continue;
    pen.globalAlpha = track.pipe && detail % 2 ? 0.5 : 1;
    pen.fillStyle = palette[instruction.activity];
    pen.fillRect(x, track.top, width > 12 ? width - 1 : width, track.height);
    const name = instruction.text.split(" ")[0];
    if (!track.pipe && width > 60 && pen.measureText(name).width < width - 8) {
      pen.fillStyle = ["matrix", "memory", "scalar"].includes(data.activities[instruction.activity]) ? "#fff" : palette[palette.length - 1];
      pen.fillText(name, x + 4, track.top + track.height / 2);
    }
  }
  pen.globalAlpha = 1;
}

function draw() {
  const ratio = window.devicePixelRatio, style = getComputedStyle(canvas);
  /** @param {string} name */
  const colour = (name) => style.getPropertyValue(`--${name}`);
  canvas.style.height = `${canvasHeight}px`;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = canvasHeight * ratio;
  pen.scale(ratio, ratio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawAxis(colour);
  const palette = [...data.activities.map((_, i) => colour(`activity-${i}`)), colour("ink")];
  for (const track of tracks) {
    pen.fillStyle = colour(track.pipe ? "quiet" : "ink");
    pen.fillText(track.name, 0, track.top + track.height / 2);
    drawSpans(track, palette);
  }
  canvas.dataset.cycles = String(Math.round(view.cycles));
}

/** @param {number} start @param {number} cycles */
function show(start, cycles) {
  view.cycles = Math.min(cycles, last - first);
  view.start = Math.max(first, Math.min(start, last - view.cycles));
  draw();
}

/** @param {number} factor @param {number} [anchor] the cycle that stays in place */
function zoom(factor, anchor = view.start + view.cycles / 2) {
  const cycles = Math.max(view.cycles * factor, NARROWEST_VIEW_CYCLES);
  show(anchor - ((anchor - view.start) * cycles) / view.cycles, cycles);
}

/** @param {MouseEvent} event */
function under(event) {
  const track = tracks.find(({ top, height }) => event.offsetY >= top && event.offsetY < top + height);
  const cycle = toCycle(event.offsetX), span = track?.spans[search(track.spans, cycle)];
  return track && span && span.start <= cycle && event.offsetX >= LABEL_WIDTH ? { track, span } : null;
}

/** @param {{track: Track, span: Span}} found */
function describe({ track, span: { start, end, instruction, detail } }) {
  const cause = track.pipe ? `wave ${detail}` : data.stalls[detail];
  return [`cycle ${start.toLocaleString("en")} +${end - start}`, instruction.text, cause, instruction.source].filter(Boolean).join("  ·  ");
}

let dragged = 0;
canvas.addEventListener("pointerdown", (event) => {
  dragged = 0;
  canvas.setPointerCapture(event.pointerId);
});
canvas.addEventListener("pointermove", (event) => {
  if (event.buttons) {
    dragged += Math.abs(event.movementX);
    show(view.start - event.movementX / pixelsPerCycle(), view.cycles);
  }
  const found = under(event);
  byId("hover").textContent = found ? describe(found) : "";
});
canvas.addEventListener("click", (event) => {
  const found = under(event);
  if (found && dragged < 3) location.hash = found.span.instruction.pc;
});
canvas.addEventListener("wheel", (event) => {
  if (event.ctrlKey || event.metaKey) zoom(Math.exp(event.deltaY / 200), toCycle(event.offsetX));
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(view.start + event.deltaX / pixelsPerCycle(), view.cycles);
  else return;
  event.preventDefault();
}, { passive: false });
canvas.addEventListener("keydown", ({ key }) => {
  if (key === "+" || key === "=" || key === "-") zoom(key === "-" ? 2 : 0.5);
  if (key === "ArrowLeft" || key === "ArrowRight") show(view.start + view.cycles / (key === "ArrowLeft" ? -4 : 4), view.cycles);
});
byId("zoom-in").addEventListener("click", () => zoom(0.5));
byId("zoom-out").addEventListener("click", () => zoom(2));
byId("zoom-all").addEventListener("click", () => show(first, last - first));
window.addEventListener("resize", draw);
window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

// The middle of a launch shows its steady state.
show((first + last - FIRST_VIEW_CYCLES) / 2, FIRST_VIEW_CYCLES);
