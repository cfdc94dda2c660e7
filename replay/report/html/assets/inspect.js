// The page of inspect.

function ncclTestsFigure({place, description, rows, total}) {
  return [
    el("h3", {}, place),
    caption(description),
    figures(sweepBandwidthFigure([{name: rows[0].pattern ?? rows[0].collective, rows}], "Bus bandwidth")),
    table([
      {title: "Size", value: (row) => row.bytes, format: formatBytes},
      textColumn("Type", "dtype"),
      timeColumn("Time", "time_us"), timeColumn("In place", "in_place_us"),
      {title: "algbw", value: (row) => row.algbw_gbps, format: formatRate},
      {title: "busbw", value: (row) => row.busbw_gbps, format: formatRate},
      ...expectedColumns(),
      {title: "Data", optional: true, value: (row) => row.wrong ? "wrong" : null},
    ], rows, {sortBy: "Size", pageRows: 12}),
    total > rows.length && caption(`The first ${rows.length} of ${counted(total, "row")}.`),
  ];
}

function ncclTestsPage({headline, how_to_read_runs: howToRead, nccl_tests: {rows: runs, total}}) {
  return [
    answer(headline),
    section("Runs", caption(howToRead), runs.map(ncclTestsFigure),
      total > runs.length && caption(`The first ${runs.length} of ${total}.`)),
  ];
}

function awaitedRanksSection({awaited_ranks: ranks}) {
  return ranks.length > 0 && section("Waiting",
    caption("The ranks that come last to calls, in one step. commreplay predict gives the price of each."),
    table([
      {title: "Rank", value: (row) => row.rank},
      {title: "Calls", value: (row) => row.calls, format: formatCallsInStep},
      timeColumn("Wait caused, per member", "wait_us"),
    ], ranks, {pageRows: 4}));
}

registerPage("inspect", (view) => view.nccl_tests.total > 0 ? ncclTestsPage(view) : [
  answer(view.headline),
  view.problem && banner("bad", "It cannot be replayed.", view.problem),
  view.analysis &&
    [analysisSections([{name: "Recorded", ...view.analysis}]), awaitedRanksSection(view.analysis.breakdown)],
  view.sizes.length > 0 && section("Traffic",
    caption("Over the whole trace, on the rank that is busiest in each row."),
    table([
      textColumn("Kind", "kind"),
      {title: "Size", value: (row) => row.largest_bytes, format: (largest, row) =>
        [...new Set([row.smallest_bytes, largest].map(formatBytes))].join(" to ")},
      {title: "Calls", value: (row) => row.count, format: formatCount},
      {title: "Bytes", value: (row) => row.bytes, format: formatBytes},
    ], view.sizes)),
]);
