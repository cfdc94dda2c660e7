// A sweep's latency and bandwidth against size. A series is {name, rows}, with rows by size.

// With more, markers would hide the line.
const MOST_SWEEP_MARKERS = 80;

function sweepRowTip(name, row) {
  return () => [`${name}, ${formatBytes(row.bytes)}`,
    ...row.time_us != null ? [formatMicros(row.time_us)] : [
      `p50 ${formatMicros(row.p50_us)}, p75 ${formatMicros(row.p75_us)}, p95 ${formatMicros(row.p95_us)}`,
      `min ${formatMicros(row.min_us)}, max ${formatMicros(row.max_us)}`],
    row.busbw_gbps != null && `bus bandwidth ${formatRate(row.busbw_gbps)} GB/s`,
    row.expected && `expected ${formatRate(row.expected.busbw_gbps)} GB/s`,
    row.choices && formatChoices(row.choices)];
}

function drawSweepLine(plot, {name, rows}, series, pointOf) {
  plot.line(rows.map(pointOf), series);
  if (rows.length > MOST_SWEEP_MARKERS) return;
  for (const row of rows) plot.point(pointOf(row), series, {tip: sweepRowTip(name, row)});
}

function sweepSizeAxis(rows) {
  return {title: "Size", values: rows.map((row) => row.bytes), log: 2, format: formatBytes};
}

// Where the library changes its algorithm or protocol. Channels change at nearly every size.
function markAlgorithmSwitches(plot, rows) {
  const name = (row) =>
    formatChoices(row.choices?.map(({algorithm, protocol}) => ({algorithm, protocol})));
  const firsts = rows.filter((row, index) =>
    row.choices && row.bytes > 0 && (index === 0 || name(row) !== name(rows[index - 1])));
  if (firsts.length > 8) return;
  for (const row of firsts) {
    const across = plot.x(row.bytes);
    plot.add(svg("path", {class: "guide", d: `M${across} ${plot.box.top}V${plot.box.bottom}`}));
    // Both curves rise, which leaves the top left and the bottom right free.
    const {left, right, top, bottom} = plot.box;
    const [up, anchor] = across < (left + right) / 2 ? [top + 2, "end"] : [bottom - 6, "start"];
    const transform = `translate(${across + 13} ${up}) rotate(-90)`;
    plot.add(svg("text", {transform, "text-anchor": anchor}, shortened(name(row), 20)));
  }
}

function sweepLatencyFigure(series) {
  const {name, rows} = series;
  const hasSizes = rows.some((row) => row.bytes > 0);
  const plot = chart({
    label: `Latency of ${name} against size`,
    x: hasSizes ? sweepSizeAxis(rows) : {categories: ["no data moves"]},
    y: {title: "Time of a call", values: rows.flatMap((row) => [row.min_us, row.max_us]), log: 10,
      format: formatMicros},
  });
  const at = (key) => (row) => [row.bytes, row[key]];
  plot.area([...rows.map(at("min_us")), ...rows.map(at("max_us")).reverse()], 0);
  markAlgorithmSwitches(plot, rows);
  drawSweepLine(plot, series, 1, at("p95_us"));
  drawSweepLine(plot, series, 0, at("p50_us"));
  return figure(`Latency of ${name}`,
    legend([{label: "p50", series: 0, line: true}, {label: "p95", series: 1, line: true},
      rows.length > 1 && {label: "min to max", swatch: "series-0 range"}]),
    plot.node);
}

function sweepBandwidthFigure(allSeries, title = "Bus bandwidth at p50") {
  const shown = allSeries.filter(({rows}) => rows.some((row) => row.busbw_gbps != null));
  if (shown.length === 0) return null;
  const rows = shown.flatMap((series) => series.rows);
  const plot = chart({
    label: "Bus bandwidth against size", x: sweepSizeAxis(rows),
    y: {title: "GB/s", values: [0, ...rows.flatMap((row) => [row.busbw_gbps, row.expected?.busbw_gbps])]},
  });
  if (shown.length === 1) markAlgorithmSwitches(plot, rows);
  shown.forEach((series, index) => {
    plot.guide(series.rows.map((row) => [row.bytes, row.expected?.busbw_gbps]));
    drawSweepLine(plot, series, index, (row) => [row.bytes, row.busbw_gbps]);
  });
  return figure(title,
    legend(shown.map(({name}, index) => ({label: name, series: index, line: true}))), plot.node,
    rows.some((row) => row.expected) && caption("The thin dashed line is what is expected."));
}
