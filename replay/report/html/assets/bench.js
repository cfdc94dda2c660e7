// The page of bench.

function sweepSeriesName({collective, pattern, dtype, op, root, uneven}) {
  return [(pattern ?? collective) + (dtype ? ` of ${dtype}` : ""), op,
    root != null && `root ${root}`,
    uneven && "uneven"].filter(Boolean).join(", ");
}

function sweepSeries(rows) {
  const byName = new Map(rows.map((row) => [sweepSeriesName(row), []]));
  for (const row of rows) byName.get(sweepSeriesName(row)).push(row);
  return [...byName].map(([name, own]) => ({name, rows: own.sort((a, b) => a.bytes - b.bytes)}));
}

function benchAnswer({verified, peak, quickest, group_size: groupSize, environment}) {
  const ranks = counted(groupSize, "rank");
  if (verified === false) return `The sweep on ${ranks} gave wrong data.`;
  if (environment.has_mock) {
    return `Swept ${ranks} on a mock, whose times say nothing of a GPU.`;
  }
  if (!peak) {
    return `On ${ranks}, ${sweepSeriesName(quickest)} takes ${formatMicros(quickest.p50_us)}.`;
  }
  return `On ${ranks}, bus bandwidth reaches ${formatRate(peak.busbw_gbps)} GB/s, with ` +
    `${peak.pattern ?? peak.collective} of ${formatBytes(peak.bytes)}.`;
}

function describeSweep({settings, environment, world_size: worldSize, group_size: groupSize}) {
  const groups = worldSize > groupSize ? `${worldSize / groupSize} parallel groups of ` : "";
  return `Swept ${groups}${counted(groupSize, "rank")} with ${environment.description}: ` +
    `${settings.timed_calls} ${settings.blocking ? "blocking" : "pipelined"} calls after ` +
    `${settings.warmup_calls} untimed, ${settings.in_place ? "in place" : "out of place"}, ` +
    `${counted(settings.iterations, "iteration")}.`;
}

function benchTiles({peak, quickest, verified}) {
  const where = (row) => `${sweepSeriesName(row)}, ${formatBytes(row.bytes)}`;
  return tiles([
    peak && {label: "Highest bus bandwidth", value: `${formatRate(peak.busbw_gbps)} GB/s`,
      detail: where(peak)},
    {label: "Lowest p50", value: formatMicros(quickest.p50_us), detail: where(quickest)},
    {label: "Data", value: verified == null ? "not checked" : verified ? "verified" : "wrong"},
  ]);
}

// The bandwidth chart has room for as many series as there are shapes, the chosen one among them.
function sweepChartsSection(view) {
  const all = sweepSeries(view.rows);
  const holder = figures();
  const show = (index) => {
    const first = index - index % SERIES_SHAPES.length;
    replaceContent(holder,
      sweepLatencyFigure(all[index]),
        sweepBandwidthFigure(all.slice(first, first + SERIES_SHAPES.length)));
  };
  const best =
    Math.max(0, all.findIndex(({name}) => view.peak && name === sweepSeriesName(view.peak)));
  const choice = chooser("Collective", all.map(({name}) => name), show);
  choice.querySelector("select").selectedIndex = best;
  show(best);
  return section("Against size",
    all.length > 1 && controls(choice),
    holder,
    caption("Percentiles are of the slowest rank's time, over ",
      `${counted(view.samples, view.settings.blocking ? "call" : "burst")}.`,
      view.world_size > view.group_size && " Bandwidth is for one group."));
}

function sweepTableSection(view) {
  const time = (title) => ({title, value: (row) => row[`${title}_us`], format: formatMicros});
  const rate = (name) =>
    ({title: `${name} GB/s`, optional: true, value: (row) => row[`${name}_gbps`],
      format: formatRate});
  return section("Figures",
    view.expectations && caption(view.expectations),
    table([
      {title: "Collective", text: true, value: sweepSeriesName},
      {title: "Size", value: (row) => row.bytes,
        format: (bytes) => el("span", {title: counted(bytes, "byte")}, formatBytes(bytes))},
      ...["min", "p50", "p75", "p95", "max"].map(time),
      {...time("mean"), help: "Over all ranks."},
      rate("algbw"), rate("busbw"), ...expectedColumns(),
      {title: "Algorithm", text: true, optional: true,
        value: (row) => row.choices && formatChoices(row.choices)},
    ], view.rows, {pageRows: 32}),
    view.total > view.rows.length && caption(
      `${formatCount(view.rows.length)} of ${counted(view.total, "row")} are shown; result.json has all.`));
}

registerPage("bench", (view) => [
  answer(benchAnswer(view)),
  el("p", {}, describeSweep(view)),
  view.verified === false && wrongOutputsBanner(view.wrong_outputs),
  benchTiles(view),
  sweepChartsSection(view),
  sweepTableSection(view),
  environmentSection(view.environment, optionFacts(view.settings, view.environment)),
]);
