// @ts-check
// The wave timeline: its selected span, and what the mouse, the keys and the buttons do to it.

const FIRST_VIEW_CYCLES = 8000;

/** @typedef {{start: number, cycles: number, track?: number, cycle?: number}} TimelineState */

class Timeline {
  /** @type {Span | undefined} */
  selected;
  /** Called after the user has changed the view or the selection. */
  onChange = () => {};
  /** Called when the user asks for an instruction's row in the listing. @type {(pc: string) => void} */
  onOpen = () => {};

  /** @param {HTMLElement} section @param {Trace} trace */
  constructor(section, trace) {
    this.section = section;
    this.trace = trace;
    this.canvas = /** @type {HTMLCanvasElement} */ (section.querySelector("canvas"));
    this.detail = /** @type {HTMLElement} */ (section.querySelector("#detail"));
    this.view = new View(trace, this.canvas);
    this.painter = new Painter(this.view);
    this.view.centre(trace.steadyCycle(), FIRST_VIEW_CYCLES);
    this.#listenToPointer();
    this.#listenToKeys();
    window.addEventListener("resize", () => this.draw());
    window.matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    this.draw();
  }

  draw() {
    this.painter.draw(this.selected);
    this.#describe(this.selected);
  }

  /** @returns {TimelineState} */
  get state() {
    return { start: Math.round(this.view.start), cycles: Math.round(this.view.cycles), track: this.selected?.track.index, cycle: this.selected?.start };
  }

  /** @param {TimelineState} state */
  set state({ start, cycles, track = -1, cycle = 0 }) {
    this.view.show(start, cycles);
    this.selected = this.trace.tracks[track] && this.trace.spanFrom(this.trace.tracks[track], cycle);
    this.draw();
  }

  /** Moves to an execution of an instruction and selects it, if the trace has one. @param {string} pc */
  select(pc) {
    if (this.selected?.instruction.pc !== pc) this.selected = this.trace.execution(pc, this.view.middle);
    if (this.selected) this.view.closeIn(this.selected);
    this.draw();
    return this.selected !== undefined;
  }

  /** Brings the timeline on the screen, and gives it the keys. */
  reveal() {
    this.section.scrollIntoView({ block: "nearest" });
    this.canvas.focus({ preventScroll: true });
  }

  #changed() {
    this.draw();
    this.onChange();
  }

  /** @param {Span | undefined} span */
  #describe(span) {
    const text = span ? this.trace.describe(span) : "";
    // A screen reader would repeat text that is set again.
    if (this.detail.textContent !== text) this.detail.textContent = text;
  }

  /** Zooms about the selected span if it is in sight. @param {number} factor */
  #zoom(factor) {
    const { view, selected } = this;
    view.zoom(factor, selected && selected.start >= view.start && selected.start < view.end ? selected.start : view.middle);
  }

  /** Moves the selection. The first key selects the span in the middle of the view. @param {(from: Span) => Span | undefined} next */
  #move(next) {
    const { view, trace, selected } = this;
    this.selected = selected && view.overlaps(selected) ? next(selected) ?? selected : trace.spanFrom(selected?.track ?? trace.tracks[0], view.middle);
    view.follow(this.selected);
  }

  #listenToKeys() {
    const { view, trace } = this;
    /** @param {number} step @returns {(from: Span) => Span | undefined} */
    const across = (step) => ({ track, start }) => trace.tracks[track.index + step] && trace.spanFrom(trace.tracks[track.index + step], start);
    /** @type {Record<string, () => void>} */
    const actions = {
      "ArrowLeft": () => this.#move(({ track, index }) => track.spans[index - 1]),
      "ArrowRight": () => this.#move(({ track, index }) => track.spans[index + 1]),
      "ArrowUp": () => this.#move(across(-1)),
      "ArrowDown": () => this.#move(across(1)),
      "[": () => this.#move((from) => trace.repeat(from, -1)),
      "]": () => this.#move((from) => trace.repeat(from, 1)),
      "Home": () => this.#move(({ track }) => track.spans[0]),
      "End": () => this.#move(({ track }) => track.spans.at(-1)),
      "Shift+ArrowLeft": () => view.pan(-view.width / 4),
      "Shift+ArrowRight": () => view.pan(view.width / 4),
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      "0": () => view.show(trace.first, Infinity),
      "Enter": () => this.selected && this.onOpen(this.selected.instruction.pc),
      "Escape": () => (this.selected = undefined),
    };
    this.canvas.addEventListener("keydown", (event) => {
      // Many keyboards need AltGr or Option for a bracket. Other keys with a modifier are the browser's.
      const browsers = (event.ctrlKey || event.metaKey || event.altKey) && !(["[", "]"].includes(event.key) && !event.metaKey);
      const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
      if (browsers || !action) return;
      event.preventDefault();
      action();
      this.#changed();
    });
    for (const button of this.section.querySelectorAll("button")) {
      button.addEventListener("click", () => {
        actions[button.value]();
        this.#changed();
      });
    }
  }

  #listenToPointer() {
    const { canvas, view } = this, clickPixels = 4;
    let lastX = 0, dragged = 0;
    canvas.addEventListener("pointerdown", (event) => {
      [lastX, dragged] = [event.clientX, 0];
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return this.#describe(view.spanAt(event.offsetX, event.offsetY) ?? this.selected);
      dragged += Math.abs(event.clientX - lastX);
      view.pan(lastX - event.clientX);
      lastX = event.clientX;
      this.#changed();
    });
    canvas.addEventListener("pointerleave", () => this.#describe(this.selected));
    canvas.addEventListener("click", (event) => {
      if (dragged >= clickPixels) return;
      this.selected = view.spanAt(event.offsetX, event.offsetY);
      this.#changed();
      if (this.selected) this.onOpen(this.selected.instruction.pc);
    });
    canvas.addEventListener("wheel", (event) => {
      if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(event.deltaY / 200), view.toCycle(event.offsetX));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX);
      else return;
      event.preventDefault();
      this.#changed();
    }, { passive: false });
  }
}
