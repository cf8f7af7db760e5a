// @ts-check
// The listing: its selected row, and what the mouse and the keys do to it. Each row's id is its instruction's address.

class Listing {
  /** @type {HTMLElement | undefined} */
  selected;
  /** Called when the user moves to a row. @type {(pc: string) => void} */
  onSelect = () => {};
  /** Called when the user asks to see a row in the timeline. @type {(pc: string) => void} */
  onOpen = () => {};

  /** @param {HTMLElement} section */
  constructor(section) {
    this.section = section;
    section.addEventListener("click", (event) => {
      const row = Listing.#rowOf(event);
      // A click that ends a selection of text is for copying it.
      if (row && getSelection()?.isCollapsed !== false) this.onOpen(row.id);
    });
    section.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {Event} event */
  static #rowOf({ target }) {
    return /** @type {HTMLElement | null} */ (/** @type {Element} */ (target).closest("tr[id]"));
  }

  /** Marks the row of an instruction, or none. @param {string | undefined} pc */
  select(pc) {
    this.selected?.removeAttribute("aria-current");
    const row = pc ? document.getElementById(pc) : null;
    this.selected = row?.matches("#listing tr") ? row : undefined;
    if (!this.selected) return;
    // Tab stops at one row of each table.
    const tabStop = this.selected.parentElement?.querySelector("[tabindex]");
    if (tabStop !== this.selected) tabStop?.removeAttribute("tabindex");
    this.selected.tabIndex = 0;
    this.selected.setAttribute("aria-current", "true");
  }

  /** Brings the selected row on the screen, and gives it the keys. */
  reveal() {
    this.selected?.closest("details")?.setAttribute("open", "");
    this.selected?.scrollIntoView({ block: "nearest", inline: "start" });
    this.selected?.focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const row = Listing.#rowOf(event), pageRows = 20;
    if (!row?.parentElement || event.ctrlKey || event.metaKey || event.altKey) return;
    const rows = [...row.parentElement.children];
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -pageRows, PageDown: pageRows, Home: -rows.length, End: rows.length };
    const step = steps[event.key];
    if (event.key === "Enter") this.onOpen(row.id);
    else if (step) this.onSelect(rows[Math.max(0, Math.min(rows.indexOf(row) + step, rows.length - 1))].id);
    else return;
    event.preventDefault();
  }
}
