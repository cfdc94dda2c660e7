// The page of predict.

const PATH_SERIES = {transfer: 0, device: 2, host: 5};

function shareBar(share, series) {
  return el("span", {class: `share ${seriesClass(series)}`},
    el("i", {style: `width: ${100 * Math.min(share, 1)}%`}));
}

function criticalPathSection({totals_us: totals, rows, total}) {
  const length = Object.values(totals).reduce((sum, micros) => sum + micros, 0);
  const work = {title: "Work", text: true, value: (row) => row.work};
  const time = {title: "Time", value: (row) => row.duration_us, format: formatMicros};
  const parts = Object.entries(totals).map(([name, micros]) => ({work: name, duration_us: micros}));
  return total > 0 && section("Critical path",
    caption(`The chain of work that ends last, over the whole trace: ${formatMicros(length)}. `
      + "Only its transfers can be shortened by tuning."),
    table([work, time,
      {title: "Share", text: true, value: (row) => ratioOf(row.duration_us, length),
        format: (share, row) => [shareBar(share, PATH_SERIES[row.work] ?? 4), formatPercent(share)]},
    ], parts, {sortBy: "Time"}),
    el("h3", {}, "Its longest stretches"),
    table([work, time,
      {title: "Start", value: (row) => row.start_us, format: formatMicros},
      {title: "Rank", value: (row) => row.rank},
      textColumn("Call", "call"),
    ], rows, {sortBy: "Time", pageRows: 6}),
    total > rows.length && caption(`The longest ${rows.length} of ${formatCount(total)}.`));
}

function exposedGroupsSection({rows, total}) {
  return section("Groups",
    caption("Over the whole trace. In flight is the time in which a member has a call under way; "
      + "exposed is the part of that in which it computes nothing. ",
      total > rows.length && `These are the ${rows.length} most exposed of ${formatCount(total)}.`),
    table([
      textColumn("Group", "group"),
      textColumn("Description", "description"),
      textColumn("Ranks", "ranks"),
      {title: "Calls", value: (row) => row.calls, format: formatCount},
      timeColumn("Transfer", "transfer_us"),
      timeColumn("In flight", "in_flight_us"),
      timeColumn("Exposed", "exposed_us"),
      timeColumn("On critical path", "on_critical_path_us"),
    ], rows, {sortBy: "Exposed", pageRows: 8}));
}

function stragglersSection(prices) {
  const extra = (title, key) => differenceColumn(title, (row) => row[key]);
  return prices.length > 0 && section("Stragglers",
    caption("The step if a rank computed as its peers do, which are the ranks that make the same calls. ",
      "Extra is how much longer it works in a step. One straggler can hide another."),
    table([
      textColumn("Rank", "ranks"), textColumn("Host", "host"),
      extra("Extra on GPU", "extra_gpu_us"), extra("Extra on host", "extra_host_us"),
      {title: "Step", value: (row) => row.step_us.high, format: (_, row) => formatEnds(row.step_us)},
      {title: "Saves", value: (row) => row.saving.high, format: (most, {saving}) =>
        (most - saving.low > 0.01 ? `${formatPercent(saving.low)} to ` : "") + formatPercent(most)},
    ], prices));
}

registerPage("predict", (view) => {
  // A bound is rounded outwards.
  const gain = view.headroom.high == null ? null
    : Math.max(Math.ceil(1000 * view.headroom.high), 1) / 1000;
  return [
    view.step_us.high == null
      ? answer("The graph does not give back its own recording, so no step is predicted.")
      : answer(`The predicted step ${stepClause(view)}`,
        gain != null && `; no tuning can win more than ${formatPercent(gain)} of the job's step`,
        view.network_of_headroom, "."),
    caption(`${counted(view.matched_ops, "call")} of ${counted(view.world_size, "rank")}, in virtual `
      + `time${view.scales}. Nothing was run.`),
    upperBoundBanner(view),
    tiles([
      stepTile(view),
      ...jobTiles(view),
      view.network_step_us && {label: "Step by the network", value: formatEnds(view.network_step_us),
        detail: "at its best to its worst"},
      transferTile(view),
      {label: "Step with free communication", value: formatEnds(view.free_step_us),
        detail: "ranks still wait for each other"},
      {label: "The most that tuning could win", value: formatPercent(gain),
        detail: view.headroom.high - view.headroom.low > 0.01
          ? `of the job's step; at the other end ${formatPercent(view.headroom.low)}` : "of the job's step"},
    ]),
    evidenceSections(view, ["Predicted", "Pred."],
      stragglersSection(view.stragglers), criticalPathSection(view.critical_path),
      exposedGroupsSection(view.groups)),
  ];
});
