// Redraws the timeline, and returns its labels with the colours under them and the number of marks of trips.
(() => {
  const pen = document.querySelector("canvas").getContext("2d"), painted = { labels: [], trips: 0, outlines: 0 };
  const spies = {
    fillRect: () => (painted.ground = pen.fillStyle),
    fill: () => painted.trips++,
    strokeRect: () => painted.outlines++,
    fillText: (text, x, y) => painted.labels.push({ text, x, y, width: pen.measureText(text).width, ink: pen.fillStyle, ground: painted.ground }),
  };
  Object.assign(pen, spies);
  window.dispatchEvent(new Event("resize"));
  Object.keys(spies).forEach((name) => delete pen[name]);
  return painted;
})()
