// Charts of launches, and of the intervals that they give.

function verdictTone(verdict) {
  return {faster: "good", slower: "bad", failed: "bad", inconclusive: "warn"}[verdict] ?? "plain";
}

// An interval with a cap at each end, and its estimate. `x` gives a ratio's position.
function intervalMark({ratio, low, high}, x, y, tone) {
  const cap = (end) => `M${x(end)} ${y - 4}v8`;
  return svg("g", {class: tone},
    low > 0 && high > 0 &&
      svg("path", {class: "interval", d: `${cap(low)}${cap(high)}M${x(low)} ${y}H${x(high)}`}),
    ratio > 0 && svg("circle", {class: "estimate", cx: x(ratio), cy: y, r: 5}));
}

// Centred on `x`, as far as the chart's edges allow.
function labelAbove({add, box}, x, y, text) {
  const half = 3.4 * text.length;
  const middle = Math.min(Math.max(x, box.left + half), box.right - half);
  add(svg("text", {class: "beside", x: middle, y, "text-anchor": "middle"}, text));
}

// Rows are {label, estimate, verdict}.
function intervalChart(rows, {threshold, quantity}) {
  const ratios = [1 - threshold, 1 + threshold,
    ...rows.flatMap(({estimate}) => [estimate.ratio, estimate.low, estimate.high])];
  const labels = rows.map((row) => row.label);
  const longest = Math.max(...labels.map((label) => printable(label).length));
  const change = (ratio) => Math.abs(ratio - 1) < 1e-9 ? "0" : formatChange(ratio);
  const isWide = extent(ratios)[1] > 4;
  const plot = chart({
    label: `The change of the ${quantity}, with its interval`,
    x: isWide ? {title: `The ${quantity}, over the baseline's`, values: ratios, log: 10,
      format: formatRatio}
      : {title: `Change of the ${quantity} (left is faster)`, values: ratios, format: change},
    y: {categories: labels},
    width: 1140, height: 62 + 44 * rows.length, left: Math.min(320, 30 + 7 * longest),
  });
  const {x, y, box} = plot;
  const [from, to] = [threshold < 1 ? x(1 - threshold) : box.left, x(1 + threshold)];
  plot.add(svg("rect", {class: "threshold-band", x: from, width: to - from, y: box.top,
    height: box.bottom - box.top}));
  plot.add(svg("path", {class: "guide", d: `M${x(1)} ${box.top}V${box.bottom}`}));
  rows.forEach(({label, estimate, verdict}, index) => {
    const words = `${formatChange(estimate.ratio)}, ${verdict}`;
    plot.add(intervalMark(estimate, x, y(index), verdictTone(verdict)),
      () => [label, words, formatBounds(estimate)]);
    labelAbove(plot, x(estimate.ratio), y(index) - 10, words);
  });
  return plot.node;
}

// A table's column that draws each row's estimate on one scale, with a line at no change.
function intervalColumn(title, rows, toneOf) {
  const values = [1, ...rows.flatMap((row) => [row.ratio, row.low, row.high])];
  const x = makeScale({values, log: 10}, [6, 154], 3);
  return {title, text: true, value: (row) => row.ratio, help: "The dashed line is no change.",
    format: (_, row) =>
      svg("svg", {class: "interval-cell", width: 160, height: 18, "aria-hidden": "true"},
      svg("path", {class: "guide", d: `M${x(1)} 0V18`}), intervalMark(row, x, 9, toneOf(row)))};
}

// One stalled launch must not flatten the others.
function launchTimeAxis(title, times) {
  const [least, most] = extent(times) ?? [0, 0];
  // Steady launches differ only in later digits.
  const format = (micros) => {
    const [size, unit] = unitFor(micros, TIME_UNITS);
    return `${Number((micros / size).toPrecision(6))} ${unit}`;
  };
  return {title, values: times, format, log: least > 0 && most > 8 * least && 10};
}

function launchSpreadChart({step, quantity}) {
  const sides = [[step.baseline_samples_us, step.baseline_us],
    [step.candidate_samples_us, step.candidate_us]];
  const plot = chart({
    label: `The ${quantity} of each launch, by side`, height: 250,
    x: launchTimeAxis(`The ${quantity} of a launch`, sides.flatMap(([times]) => times)),
    y: {categories: ["baseline", "candidate"]},
  });
  sides.forEach(([times, median], side) => {
    // Steps of the golden ratio spread the points evenly, and alike each time.
    times.forEach((time, index) =>
      plot.point([time, side + ((0.5 + index * 0.618) % 1 - 0.5) * 0.44],
      side, {tip: () => [formatMicros(time), `Launch ${index + 1} of this side`]}));
    if (!(median > 0)) return;
    const [across, up] = [plot.x(median), plot.y(side)];
    plot.add(svg("path", {class: "median-mark", d: `M${across} ${up - 30}v60`}));
    labelAbove(plot, across, up - 35, `median ${formatMicros(median)}`);
  });
  return plot.node;
}

// Launches are {side, round, time}; a failed one has no time.
function launchOrderChart(launches) {
  const plot = chart({
    label: "Launches in the order run", height: 250,
    x: {title: "Launch", values: [0, Math.max(launches.length, 6)]},
    y: launchTimeAxis("Step", launches.map((launch) => launch.time)),
  });
  for (const side of [0, 1]) {
    plot.line(launches.flatMap((each, index) => each.side === side ? [[index + 1, each.time]] : []),
      side);
  }
  launches.forEach(({side, round, time}, index) => {
    const tip = () => [time == null ? "Failed" : formatMicros(time),
      `${side ? "Candidate" : "Baseline"}, round ${round + 1}`];
    if (time != null) return plot.point([index + 1, time], side, {tip});
    const d = `M${plot.x(index + 1) - 4} ${plot.box.top}l8 8m0-8l-8 8`;
    plot.add(svg("path", {class: "failure-mark", d}), tip);
  });
  return plot.node;
}
