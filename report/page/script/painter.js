// @ts-check
// Draws a view of the trace on its canvas, in the colours of style.css.

class Painter {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.pen = /** @type {CanvasRenderingContext2D} */ (view.canvas.getContext("2d"));
    this.style = getComputedStyle(view.canvas);
  }

  /** @param {Span | undefined} selected */
  draw(selected) {
    const { view, pen } = this, { canvas } = view, ratio = window.devicePixelRatio;
    canvas.style.height = `${view.height}px`;
    canvas.width = canvas.clientWidth * ratio;
    canvas.height = view.height * ratio;
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const track of view.trace.tracks) {
      const { top, height } = view.rows[track.index];
      pen.fillStyle = this.#colour(track.pipe ? "quiet" : "ink");
      pen.fillText(track.name, 0, top + height / 2, LABEL_WIDTH - 6);
    }
    pen.beginPath();
    pen.rect(LABEL_WIDTH, 0, view.width, view.height);
    pen.clip();
    this.#drawAxis();
    view.trace.gaps.filter((gap) => view.overlaps(gap)).forEach((gap) => this.#drawGap(gap));
    for (const track of view.trace.tracks) {
      const spans = track.spans.slice(view.trace.spanFrom(track, view.start).index, view.trace.spanFrom(track, view.end).index + 1);
      this.#drawSpans(spans);
      if (!track.pipe) this.#drawTrips(spans.filter(({ instruction }) => instruction.startsLoop));
    }
    if (selected && view.overlaps(selected)) this.#drawSelection(selected);
  }

  /** @param {string} name */
  #colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  /** Returns the part of an interval that is in sight, in whole device pixels. @param {Interval} interval */
  #extent({ start, end }) {
    const { view } = this, ratio = window.devicePixelRatio, scale = this.#scale;
    const [left, right] = [Math.max(start, view.start), Math.min(end, view.end)].map(
      (cycle) => Math.round((LABEL_WIDTH + (cycle - view.start) * scale) * ratio) / ratio);
    return { x: left, width: right - left };
  }

  // The view's scale reads the layout, which is too slow to do for each span.
  #scale = 1;

  #drawAxis() {
    const { view, pen } = this;
    this.#scale = view.pixelsPerCycle;
    const pixels = Math.max(pen.measureText(formatCount(Math.ceil(view.end))).width + 16, view.width / 10);
    const least = Math.max(pixels / this.#scale, 1), decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
    for (let cycle = Math.ceil(view.start / step) * step; cycle < view.end; cycle += step) {
      const x = view.toX(cycle), label = formatCount(cycle);
      pen.fillStyle = this.#colour("line");
      pen.fillRect(x, 2, 1, view.height);
      pen.fillStyle = this.#colour("quiet");
      if (x + 4 + pen.measureText(label).width <= LABEL_WIDTH + view.width) pen.fillText(label, x + 4, 9);
    }
  }

  /** @param {Interval} gap */
  #drawGap(gap) {
    const { view, pen } = this, { x, width } = this.#extent(gap), label = "not recorded", labelWidth = pen.measureText(label).width;
    pen.fillStyle = this.#colour("page");
    pen.fillRect(x, AXIS_HEIGHT, width, view.height);
    pen.fillStyle = this.#colour("quiet");
    if (labelWidth < width - 8) pen.fillText(label, x + (width - labelWidth) / 2, view.height / 2);
  }

  /** @param {Span[]} spans */
  #drawSpans(spans) {
    const { view, pen } = this;
    const colours = view.trace.activities.map((_, i) => ({ fill: this.#colour(`activity-${i}`), ink: this.#colour(`on-activity-${i}`) }));
    for (const span of spans) {
      const { x, width } = this.#extent(span), { track, instruction, detail } = span, { top, height } = view.rows[track.index];
      if (width <= 0) continue;
      pen.globalAlpha = track.pipe && detail % 2 ? 0.5 : 1;
      pen.fillStyle = colours[instruction.activity].fill;
      pen.fillRect(x, top, width > 6 ? width - 1 : width, height);
      if (track.pipe || width < 36) continue;
      const { pc, text } = instruction, name = text.split(" ")[0];
      const label = [`${pc} ${text}`, `${pc} ${name}`, name, pc].find((label) => pen.measureText(label).width < width - 8);
      pen.fillStyle = colours[instruction.activity].ink;
      if (label) pen.fillText(label, x + 4, top + height / 2);
    }
    pen.globalAlpha = 1;
  }

  /** Marks where trips of loops start, unless the marks would hide the spans. @param {Span[]} starts */
  #drawTrips(starts) {
    const { view, pen } = this;
    if (starts.length > view.width / 12) return;
    pen.fillStyle = this.#colour("ink");
    for (const span of starts.filter(({ start }) => start >= view.start)) {
      const { x } = this.#extent(span), { top, height } = view.rows[span.track.index];
      pen.fillRect(x - 0.5, top, 1, height);
      pen.beginPath();
      pen.moveTo(x - 4, top - 3);
      pen.lineTo(x + 4, top - 3);
      pen.lineTo(x, top + 4);
      pen.fill();
    }
  }

  /** @param {Span} span */
  #drawSelection(span) {
    const { view, pen } = this, { x, width } = this.#extent(span), { top, height } = view.rows[span.track.index];
    pen.fillStyle = this.#colour("ink");
    pen.fillRect(x, AXIS_HEIGHT - 6, 1, view.height);
    for (const [colour, lineWidth] of /** @type {const} */ ([["card", 5], ["ink", 2]])) {
      pen.strokeStyle = this.#colour(colour);
      pen.lineWidth = lineWidth;
      pen.strokeRect(x - 1, top - 1, Math.max(width, 2) + 2, height + 2);
    }
  }
}
