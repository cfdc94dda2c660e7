// How the step of a long replay changed over time.

function formatUtc(seconds) {
  return new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
}

function lastOfWindow(each) {
  return each.first + each.iterations - 1;
}

function seriesWindowTip(each) {
  return () => [`Iterations ${formatCount(each.first)} to ${formatCount(lastOfWindow(each))}`,
    `from ${formatUtc(each.unix_time_s)} UTC`,
    `median ${formatMicros(each.median_us)}, min ${formatMicros(each.min_us)}, max ${formatMicros(each.max_us)}`,
    counted(each.stalls, "stall")];
}

function seriesChart(label, series, values, log) {
  return chart({
    label, x: {title: "Iteration", values: [0, series.iterations], format: formatCount},
    y: {title: "Step", values, log, format: formatMicros},
  });
}

function windowPoint(key) {
  return (each) => [(each.first + lastOfWindow(each)) / 2, each[key]];
}

// The medians have a chart of their own, since one stall would hide a drift of a few percent.
function driftFigure(series) {
  const {windows} = series;
  const plot = seriesChart("Median step against iteration", series, windows.map((each) => each.median_us));
  plot.guide([[1, series.median_us], [series.iterations, series.median_us]]);
  plot.line(windows.map(windowPoint("median_us")), 0);
  for (const each of windows) plot.point(windowPoint("median_us")(each), 0, {tip: seriesWindowTip(each)});
  return figure("Median of each window", plot.node, caption("The dashed line is the median of all."));
}

function stallsFigure(series) {
  const {windows, slowest} = series;
  const plot = seriesChart("Range of the step against iteration", series, [series.min_us, series.max_us], 10);
  plot.area([...windows.map(windowPoint("min_us")), ...windows.map(windowPoint("max_us")).reverse()], 0);
  plot.line(windows.map(windowPoint("median_us")), 0);
  for (const slow of slowest) {
    plot.point([slow.iteration, slow.step_us], 1, {tip: () =>
      [`Iteration ${formatCount(slow.iteration)}`, `${formatUtc(slow.unix_time_s)} UTC`, formatMicros(slow.step_us)]});
  }
  return figure("Range of each window",
    legend([{label: "min to max", swatch: "series-0 range"}, {label: "slowest iterations", series: 1}]), plot.node);
}

function slowestTable({slowest, median_us: median}) {
  return table([
    {title: "Slowest iteration", value: (row) => row.iteration, format: formatCount},
    {title: "Ended, UTC", value: (row) => row.unix_time_s, format: formatUtc},
    {title: "Step", value: (row) => row.step_us, format: formatMicros},
    {title: "Against median", value: (row) => ratioOf(row.step_us, median), format: formatRatio},
    {title: "Delayed call", value: (row) => row.delayed?.call, optional: true, text: true,
      format: (call, {delayed}) => `${call}: ${delayed.kind} of group ${delayed.group}`,
      help: "The first call that shows the delay"},
    {title: "Its transfer", value: (row) => row.delayed?.transfer_us, format: formatMicros, optional: true},
    {title: "Its longest wait", value: (row) => row.delayed?.max_wait_us, format: formatMicros, optional: true},
    {title: "Last to arrive", value: (row) => row.delayed?.last_rank, optional: true},
  ], slowest, {sortBy: "Step", pageRows: 5});
}

function seriesSection(series) {
  return series && section("Over time",
    tiles([
      series.drift != null && {label: "Drift", value: formatChange(series.drift),
        detail: "the last tenth against the first"},
      {label: "Stalls", value: formatCount(series.stalls),
        detail: `steps above ${series.stall_factor} times their window's median`},
      {label: "p99 of the step", value: formatMicros(series.p99_us), detail: `median ${formatMicros(series.median_us)}`},
      {label: "Slowest step", value: formatMicros(series.max_us), detail: `of ${counted(series.iterations, "iteration")}`},
    ]),
    series.windows.length > 1 && figures(driftFigure(series), stallsFigure(series)),
    slowestTable(series));
}
