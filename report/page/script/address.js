// @ts-check
// Keeps the selection and the view in the page's address, so that a reload or a link brings them back.
// The form is #0x1a4&start=100&cycles=800&track=2&cycle=340, and every part may be missing.

/** @typedef {{pc?: string, timeline?: TimelineState}} PageState */

class Address {
  #written = -Infinity;
  #timer = 0;

  /** @returns {PageState} */
  read() {
    const [pc, ...rest] = location.hash.slice(1).split("&");
    const parts = [...new URLSearchParams(rest.join("&"))].map(([key, value]) => [key, Number(value)]);
    const { start, cycles, track, cycle } = Object.fromEntries(parts.filter(([, value]) => Number.isFinite(value)));
    return { pc: pc.toLowerCase(), timeline: start !== undefined && cycles !== undefined ? { start, cycles, track, cycle } : undefined };
  }

  /** Browsers refuse to change the address many times a second, so a run of changes waits for its last. @param {PageState} state */
  write(state) {
    const pauseMS = 300, parts = Object.entries(state.timeline ?? {}).filter(([, value]) => value !== undefined);
    const replace = () => {
      history.replaceState(null, "", [`#${state.pc ?? ""}`, ...parts.map((part) => part.join("="))].join("&"));
      this.#written = performance.now();
    };
    clearTimeout(this.#timer);
    if (performance.now() - this.#written > pauseMS) replace();
    else this.#timer = setTimeout(replace, pauseMS);
  }
}
