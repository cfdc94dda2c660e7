// Who waits for whom, and who sends what to whom.

function lateRanksTable(ranks) {
  return ranks.length > 0 && table([
    {title: "Rank waited for", value: (row) => row.rank},
    {title: "Times last", value: (row) => row.times_last, format: formatCount},
    {title: "Wait caused, per member", value: (row) => row.wait_caused_us, format: formatMicros,
      help: "The members' mean wait, summed over the calls to which this rank came last"},
  ], ranks, {sortBy: "Wait caused, per member", pageRows: 4});
}

function waitsSection(view, runNames) {
  const sides = RUN_SIDES.filter((side) => view.waits[side] || view.late_ranks[side].length > 0);
  const matrices = sides.map((side) => view.waits[side]).filter(Boolean);
  const block = matrices[0]?.block;
  const map = (matrix) => heatMap(matrix, {
    rowTitle: "waiting rank", columnTitle: "last to arrive", format: formatMicros,
    peak: heatPeak([matrix]), describe: (row, column) => `Rank ${row} waits for ${column}`,
  });
  return sides.length > 0 && section("Waiting",
    matrices.length > 0 && caption(
      "Each rank's wait in the timeline's runs, put down to the rank that came last to the call. "
      + "Ranks that tie share it in the map; the table names the highest of them. "
      + "A strong column is a straggler. Each map has its own scale. ",
      block > 1 && `A cell covers ${block} ranks each way, and gives the mean over its row's ranks. `,
      view.iterations > 1 && "The replay's table is of medians over "
        + (view.sampled_iterations > 0 ? "the sample of iterations." : "all iterations.")),
    figures(sides.map((side) => figure(runNames[side],
      view.waits[side] && map(view.waits[side]), lateRanksTable(view.late_ranks[side])))));
}

function groupTitle({group, description}) {
  return `group ${group}${description && description !== "undefined" ? ` (${description})` : ""}`;
}

function allToAllFigure(matrix) {
  return figure(`${counted(matrix.calls, "call")} of ${groupTitle(matrix)}`,
    heatMap(matrix, {
      rowTitle: "sender", columnTitle: "receiver", format: formatBytes, peak: heatPeak([matrix]),
      describe: (row, column) => `From rank ${row} to ${column}`,
    }),
    matrix.block > 1 && caption(`A cell sums ${matrix.block} members each way.`));
}

// The first figures, and a button for the others, which are only then drawn.
function someFigures(items, first, draw, areSmall = false) {
  const shown = figures(items.slice(0, first).map(draw));
  shown.classList.toggle("small", areSmall);
  const more = el("button", {type: "button", class: "more", click: () => {
    append(shown, items.slice(first).map(draw));
    more.remove();
  }}, `Show ${items.length - first} more`);
  return [shown, items.length > first && more];
}

function allToAllSection({total, matrices}) {
  return matrices.length > 0 && section("All-to-all",
    caption("Bytes over the whole trace. The diagonal includes what a rank keeps. ",
      total > matrices.length && `The first ${matrices.length} of ${total} groups are here.`),
    someFigures(matrices, 2, allToAllFigure));
}
