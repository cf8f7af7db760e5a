// @ts-check
// Ties the timeline, the listing and the address together, so that all three show the same instruction.

function startPage() {
  /** @param {string} id */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  /** @type {PackedTrace} */
  const packed = JSON.parse(byId("timeline-data").textContent ?? "");
  const timeline = packed.tracks.length > 0 ? new Timeline(byId("timeline"), new Trace(packed)) : undefined;
  const listing = new Listing(byId("listing")), address = new Address();
  const save = () => address.write({ pc: listing.selected?.id, timeline: timeline?.state });

  /** Selects an instruction everywhere, and reports whether the timeline has it. @param {string} pc */
  const select = (pc) => {
    listing.select(pc);
    const traced = timeline?.select(pc);
    save();
    return traced;
  };
  /** @param {string} pc */
  const showRow = (pc) => {
    select(pc);
    listing.reveal();
  };
  const restore = () => {
    const state = address.read();
    listing.select(state.pc);
    if (timeline && state.timeline) timeline.state = state.timeline;
    else if (listing.selected) timeline?.select(listing.selected.id);
    listing.reveal();
  };

  listing.onSelect = showRow;
  listing.onOpen = (pc) => (select(pc) ? timeline : listing)?.reveal();
  if (timeline) {
    timeline.onOpen = () => listing.reveal();
    timeline.onChange = () => {
      listing.select(timeline.selected?.instruction.pc);
      save();
    };
  }
  for (const link of document.querySelectorAll('a[href^="#0x"]')) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      // The entry lets the Back button return to the link.
      history.pushState(null, "");
      showRow(/** @type {HTMLAnchorElement} */ (link).hash.slice(1));
    });
  }
  ignoreSecondClicks([byId("listing"), byId("timeline")]);
  window.addEventListener("hashchange", restore);
  restore();
}

/**
 * A click in these sections may scroll the page, and the second click of a double click would then land on something else.
 * @param {HTMLElement[]} sections
 */
function ignoreSecondClicks(sections) {
  let scrollAtFirst = NaN;
  /** @param {MouseEvent} event */
  const filter = (event) => {
    if (event.detail === 1 && event.type === "mousedown") {
      scrollAtFirst = sections.some((section) => section.contains(/** @type {Node} */ (event.target))) ? window.scrollY : NaN;
    } else if (event.detail > 1 && Math.abs(window.scrollY - scrollAtFirst) > 0) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  window.addEventListener("mousedown", filter, { capture: true });
  window.addEventListener("click", filter, { capture: true });
}

startPage();
