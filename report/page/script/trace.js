// @ts-check
// The recorded instructions of one CU, and the ways to find a span among them. The data is timelineData in html_timeline.go.

/** @typedef {{pc: string, text: string, source: string, activity: number, startsLoop: boolean}} Instruction */
/** @typedef {{start: number, end: number}} Interval */
/** @typedef {{name: string, pipe: boolean, spans: number[]}} PackedTrack */
/** @typedef {{stalls: string[], activities: string[], instructions: Instruction[], tracks: PackedTrack[], gaps: Interval[]}} PackedTrace */

/**
 * A row of the timeline: waves that follow each other on a SIMD, or a pipe that waves share.
 * @typedef {{name: string, pipe: boolean, index: number, spans: Span[]}} Track
 */

/**
 * One execution of an instruction. Its detail is an index into the stalls or, on a pipe, the number of the wave's row.
 * @typedef {Interval & {track: Track, index: number, instruction: Instruction, detail: number}} Span
 */

class Trace {
  /** @param {PackedTrace} packed */
  constructor({ stalls, activities, instructions, tracks, gaps }) {
    this.stalls = stalls;
    this.activities = activities;
    this.gaps = gaps;
    this.tracks = tracks.map((track, index) => Trace.#unpack(track, index, instructions));
    this.first = Math.min(...this.tracks.map(({ spans }) => spans[0].start));
    this.last = Math.max(...this.tracks.map(({ spans }) => spans[spans.length - 1].end));
  }

  /** @param {PackedTrack} packed @param {number} index @param {Instruction[]} instructions @returns {Track} */
  static #unpack({ name, pipe, spans: numbers }, index, instructions) {
    /** @type {Track} */
    const track = { name, pipe, index, spans: [] };
    for (let i = 0, end = 0; i < numbers.length; i += 4) {
      const start = end + numbers[i];
      end = start + numbers[i + 1];
      track.spans.push({ track, index: i / 4, start, end, instruction: instructions[numbers[i + 2]], detail: numbers[i + 3] });
    }
    return track;
  }

  /** Returns the first span that ends after a cycle, or else the last. @param {Track} track @param {number} cycle */
  spanFrom({ spans }, cycle) {
    let low = 0, high = spans.length - 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (spans[middle].end > cycle) high = middle;
      else low = middle + 1;
    }
    return spans[low];
  }

  /** Returns the execution of an instruction by a wave that is nearest to a cycle. @param {string} pc @param {number} cycle */
  execution(pc, cycle) {
    /** @type {Span | undefined} */
    let nearest;
    for (const track of this.tracks.filter(({ pipe }) => !pipe)) {
      for (const span of track.spans) {
        if (span.instruction.pc === pc && (!nearest || Math.abs(span.start - cycle) < Math.abs(nearest.start - cycle))) nearest = span;
      }
    }
    return nearest;
  }

  /** Returns the same instruction's next or previous execution on a track. @param {Span} span @param {1 | -1} direction */
  repeat({ track: { spans }, index, instruction }, direction) {
    let i = index + direction;
    while (spans[i] && spans[i].instruction !== instruction) i += direction;
    return /** @type {Span | undefined} */ (spans[i]);
  }

  /** Returns the cycles until a wave executes an instruction again, or 0 if that was not recorded. @param {Span} span */
  tripCycles(span) {
    const next = this.repeat(span, 1), between = span.track.spans.slice(span.index, next?.index);
    const broken = between.some(({ instruction, end, index }) => instruction.text === "s_endpgm" || span.track.spans[index + 1]?.start !== end);
    return next && !broken ? next.start - span.start : 0;
  }

  /** Returns the middle of the longest stretch without a gap, which is the most likely to show a steady state. */
  steadyCycle() {
    const starts = [this.first, ...this.gaps.map(({ end }) => end)], ends = [...this.gaps.map(({ start }) => start), this.last];
    const longest = starts.reduce((best, start, i) => (ends[i] - start > ends[best] - starts[best] ? i : best), 0);
    return (starts[longest] + ends[longest]) / 2;
  }

  /** Says in one line all that is known of a span. @param {Span} span */
  describe(span) {
    const { track, instruction, detail, start, end } = span, stall = this.stalls[detail];
    const trip = track.pipe ? 0 : this.tripCycles(span);
    return [
      `${instruction.pc}  ${instruction.text}`,
      track.pipe ? `wave ${detail}` : stall && `stall: ${stall}`,
      instruction.source,
      `${track.name}, ${formatCount(end - start)} cycles from ${formatCount(start)}`,
      trip && `again after ${formatCount(trip)}`,
    ].filter(Boolean).join("  ·  ");
  }
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString("en");
}
