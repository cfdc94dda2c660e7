// Paints the timeline on canvases. A `frame` is {from, to, shift: by side, width, marked: a call,
// isFaint(bar)}.

const TIMELINE_LEFT = 250;
const TIMELINE_FONT = "11.5px system-ui, sans-serif";

function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// A cleared context that counts in CSS pixels.
function freshContext(canvas, width, height) {
  const density = Math.min(devicePixelRatio, 2);
  [canvas.width, canvas.height] = [width * density, height * density];
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(density, density);
  context.font = TIMELINE_FONT;
  context.textBaseline = "middle";
  return context;
}

function hatching(context, colour) {
  const tile = el("canvas", {width: 5, height: 5});
  const pen = tile.getContext("2d");
  pen.fillStyle = colour;
  pen.globalAlpha = 0.35;
  pen.fillRect(0, 0, 5, 5);
  pen.globalAlpha = 1;
  for (let step = 0; step < 10; ++step) pen.fillRect(step % 5, (4 - step % 5 + (step > 4)) % 5, 1, 1);
  return context.createPattern(tile, "repeat");
}

function timelineInks(context) {
  const inks = Object.fromEntries(
    ["ink", "muted", "rule", "gap", "page"].map((name) => [name, themeColour(name)]));
  return {...inks, transfer: themeColour("series-0"), wait: hatching(context, themeColour("wait"))};
}

function timeToX(frame, time) {
  return TIMELINE_LEFT + (time - frame.from) / (frame.to - frame.from) * (frame.width - TIMELINE_LEFT);
}

function xToTime(frame, x) {
  return frame.from + (x - TIMELINE_LEFT) / (frame.width - TIMELINE_LEFT) * (frame.to - frame.from);
}

function timeTicks(frame) {
  const step = roundStep(frame.to - frame.from, Math.max(2, (frame.width - TIMELINE_LEFT) / 90));
  const [size, unit] = unitFor(Math.max(-frame.from, frame.to) / 1e3, TIME_UNITS);
  const decimals = Math.max(0, Math.ceil(-Math.log10(step / 1e3 / size) - 1e-9));
  return multiples(step, frame.from, frame.to).map((time) =>
    ({x: timeToX(frame, time), text: `${(time / 1e3 / size).toFixed(decimals)} ${unit}`}));
}

function paintTimeAxis(canvas, frame) {
  const context = freshContext(canvas, frame.width, 22);
  context.fillStyle = themeColour("muted");
  for (const {x, text} of timeTicks(frame)) {
    context.fillRect(Math.round(x), 5, 1, 17);
    if (x + 4 + context.measureText(text).width < frame.width) context.fillText(text, x + 4, 11);
  }
}

// fill(ink, start, end, top, height), in the row's own time. What is too short still shows.
function rowFiller(context, frame, row) {
  const shift = frame.shift[row.side];
  return (ink, start, end, top, height) => {
    const left = Math.max(timeToX(frame, start - shift), TIMELINE_LEFT);
    const right = Math.min(timeToX(frame, end - shift), frame.width);
    if (right < left || height <= 0) return;
    context.fillStyle = ink;
    context.fillRect(left, top, Math.max(right - left, 0.8), height);
  };
}

// Transfer, with wait on top of it, each as a share of the height.
function paintShares(fill, inks, [start, end], [transfer, wait], bottom, height) {
  fill(inks.transfer, start, end, bottom - transfer * height, transfer * height);
  fill(inks.wait, start, end, bottom - (transfer + wait) * height, wait * height);
}

function paintOverview(fill, inks, row) {
  const {transfer, wait} = row.overview;
  const peak = Math.max(...transfer.map((level, bin) => level + wait[bin]), 0.01);
  const width = (row.extent[1] - row.extent[0]) / transfer.length;
  transfer.forEach((level, bin) => {
    const start = row.extent[0] + bin * width;
    paintShares(fill, inks, [start, start + width], [level / peak, wait[bin] / peak],
      row.top + row.height - 2, row.height - 4);
  });
}

function paintBar(fill, inks, row, bar, marked) {
  const height = (row.height - 4) / row.tracks;
  const top = row.top + 2 + bar.track * height;
  if (bar.count > 1) {
    const whole = Math.max(bar.end - bar.start, bar.wait + bar.transfer, 1);
    paintShares(fill, inks, [bar.start, bar.end], [bar.transfer / whole, bar.wait / whole],
      top + height, height);
    return;
  }
  if (bar.call === marked) fill(inks.ink, bar.start, bar.end, top - 2, height + 4);
  if (bar.wait == null) {
    fill(inks.transfer, bar.start, bar.end, top, height);
    fill(inks.page, bar.start, bar.end, top + height / 4, height / 2);
    return;
  }
  if (bar.wait > 0) {
    fill(inks.page, bar.start, bar.start + bar.wait, top, height);
    fill(inks.wait, bar.start, bar.start + bar.wait, top, height);
  }
  fill(inks.transfer, bar.start + bar.wait, bar.end, top, height - (row.tracks > 1));
}

function paintRowLabels(context, inks, row, runName) {
  const middle = row.top + row.height / 2;
  const write = (key, text, x, longest) => {
    context.fillStyle = key === "stream" ? inks.muted : inks.ink;
    if (!row.repeats[key]) context.fillText(printable(shortened(text, longest)), x, middle, 104);
  };
  write("side", runName, 0, 10);
  write("rank", row.rank, 68, 12);
  write("stream", row.stream, 138, 18);
}

function paintTimeline(canvas, frame, rows, height, runNames) {
  const context = freshContext(canvas, frame.width, height);
  const inks = timelineInks(context);
  context.fillStyle = inks.rule;
  for (const {x} of timeTicks(frame)) context.fillRect(Math.round(x), 0, 1, height);
  for (const row of rows) {
    context.fillStyle = inks.rule;
    if (row.opens) context.fillRect(0, row.top - 5, frame.width, 1);
    paintRowLabels(context, inks, row, runNames[row.side]);
    const fill = rowFiller(context, frame, row);
    fill(inks.gap, ...row.extent, row.top + 2, row.height - 4);
    if (row.overview) paintOverview(fill, inks, row);
    for (const bar of row.bars) {
      context.globalAlpha = frame.isFaint?.(bar) ? 0.15 : 1;
      paintBar(fill, inks, row, bar, frame.marked);
    }
    context.globalAlpha = 1;
    for (const [start] of row.steps) fill(inks.ink, start, start, row.top, row.height);
  }
}
