// @ts-check
// The part of the trace that the canvas shows, and the conversions between cycles, tracks and pixels.

const LABEL_WIDTH = 100, AXIS_HEIGHT = 22, NARROWEST_CYCLES = 32;

class View {
  /** @param {Trace} trace @param {HTMLCanvasElement} canvas */
  constructor(trace, canvas) {
    this.trace = trace;
    this.canvas = canvas;
    this.start = trace.first;
    this.cycles = trace.last - trace.first;
    this.height = AXIS_HEIGHT;
    this.rows = trace.tracks.map(({ pipe }) => {
      const row = { top: this.height, height: pipe || trace.tracks.length > 24 ? 12 : 20 };
      this.height += row.height + (pipe ? 10 : 4);
      return row;
    });
  }

  get end() {
    return this.start + this.cycles;
  }

  get middle() {
    return this.start + this.cycles / 2;
  }

  get width() {
    return Math.max(this.canvas.clientWidth - LABEL_WIDTH, 1);
  }

  get pixelsPerCycle() {
    return this.width / this.cycles;
  }

  /** @param {number} cycle */
  toX(cycle) {
    return LABEL_WIDTH + (cycle - this.start) * this.pixelsPerCycle;
  }

  /** @param {number} x */
  toCycle(x) {
    return this.start + (x - LABEL_WIDTH) / this.pixelsPerCycle;
  }

  /** Moves to a stretch of cycles, as far as the trace allows. @param {number} start @param {number} cycles */
  show(start, cycles) {
    this.cycles = Math.min(Math.max(cycles, NARROWEST_CYCLES), this.trace.last - this.trace.first);
    this.start = Math.max(this.trace.first, Math.min(start, this.trace.last - this.cycles));
  }

  /** @param {number} cycle @param {number} [cycles] */
  centre(cycle, cycles = this.cycles) {
    this.show(cycle - cycles / 2, cycles);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.start + pixels / this.pixelsPerCycle, this.cycles);
  }

  /** @param {number} factor @param {number} anchor the cycle that stays in place */
  zoom(factor, anchor) {
    const cycles = Math.max(this.cycles * factor, NARROWEST_CYCLES);
    this.show(anchor - ((anchor - this.start) * cycles) / this.cycles, cycles);
  }

  /** @param {Interval} interval */
  overlaps({ start, end }) {
    return start < this.end && end > this.start;
  }

  /** Pans to a span unless it is in sight. @param {Span} span */
  follow(span) {
    const whole = span.start >= this.start && span.end <= this.end, fills = span.start <= this.start && span.end >= this.end;
    if (!whole && !fills) this.centre((span.start + span.end) / 2);
  }

  /** Centres a span, close enough to tell it from its neighbours and far enough to see both of its ends. @param {Span} span */
  closeIn({ start, end }) {
    const leastPixels = 8, length = end - start;
    this.centre((start + end) / 2, Math.max(Math.min(this.cycles, (length * this.width) / leastPixels), 2 * length));
  }

  /** @param {number} x @param {number} y */
  spanAt(x, y) {
    const track = this.trace.tracks[this.rows.findIndex(({ top, height }) => y >= top && y < top + height)];
    const cycle = this.toCycle(x), span = track && this.trace.spanFrom(track, cycle);
    return span && x >= LABEL_WIDTH && span.start <= cycle && cycle < span.end ? span : undefined;
  }
}
