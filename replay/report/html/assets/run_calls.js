// The calls of a replay or prediction: the scatter, the tables and the bandwidths.

function recordedTransfer({recorded}) {
  return (recorded?.upper_bound ? "≤ " : "") + formatMicros(recorded?.transfer_us);
}

function replayedTransfer(row) {
  return (row.near_timing_floor ? "~ " : "") + formatMicros(row.replayed?.transfer_us);
}

function transferDifference({recorded, replayed, count}) {
  return recorded && replayed ? (replayed.transfer_us - recorded.transfer_us) * count : null;
}

function differenceColumn(title, value, format = (micros) => signed(micros, formatMicros)) {
  return {title, value, format, optional: true,
    sortKey: (row) => value(row) == null ? null : Math.abs(value(row))};
}

function figureColumns(runNames) {
  const atLeast = (row) => row.recorded.upper_bound ? "≥ " : "";
  const wait = (side) => ({title: `${runNames.short[side]} wait`, optional: true,
    value: (row) => row[side]?.wait_us, format: formatMicros,
    help: `${runNames[side]} wait, the mean over the members`});
  return [
    {title: "Group", text: true, value: (row) => row.group,
      format: (name) => el("span", {title: name, class: "name"}, shortened(name, 18))},
    {title: "Kind", text: true, value: (row) => row.kind,
      format: (kind) => el("span", {class: "name"}, kind)},
    {title: "Size", value: (row) => row.bytes, format: formatBytes},
    {title: runNames.recorded, value: (row) => row.recorded?.transfer_us,
      format: (_, row) => recordedTransfer(row)},
    {title: runNames.replayed, value: (row) => row.replayed?.transfer_us,
      format: (_, row) => replayedTransfer(row)},
    differenceColumn("Difference", transferDifference,
      (micros, row) => atLeast(row) + signed(micros, formatMicros)),
    {title: "Ratio", optional: true, value: (row) => row.ratio,
      format: (ratio, row) => atLeast(row) + formatRatio(ratio)},
    RUN_SIDES.map(wait),
    {title: "busbw", optional: true, value: (row) => row.replayed?.busbw_gbps, format: formatRate,
      help: `${runNames.replayed} bus bandwidth in GB/s`},
    {title: "NCCL's choice", text: true, optional: true, help: "Algorithm, protocol and channels",
      value: (row) => row.choices && formatChoices(row.choices)},
    {...textColumn("Origin", "origin"),
      format: (origin) => el("span", {title: origin, class: "origin"}, shortened(origin, 60))},
  ].flat();
}

function figuresTable(columns, {rows, total}, runNames, onRow) {
  const sortBy = rows.some((row) => transferDifference(row) != null) ? "Difference"
    : rows.some((row) => row.replayed) ? runNames.replayed : runNames.recorded;
  return [
    table([...columns, ...figureColumns(runNames)], rows, {sortBy, pageRows: 10, onRow}),
    total > rows.length && caption(`These are the ${rows.length} of ${formatCount(total)} that `
      + `${sortBy === "Difference" ? "differ most" : "take longest"}. result.json has them all.`),
  ];
}

function scatterFigure({points, total}, runNames, onCall) {
  const values = points.flatMap((point) => RUN_SIDES.map((side) => point[side].transfer_us));
  const axis = (side) =>
    ({values, log: 10, format: formatMicros, title: `${runNames[side].toLowerCase()} transfer`});
  const plot = chart({label: "Transfer time of each call in both runs", height: 360,
    x: axis("recorded"), y: axis("replayed")});
  plot.guide(plot.x.domain.map((time) => [time, time]));
  const kinds = [...new Set(points.map((point) => point.kind))].sort();
  const own = SERIES_SHAPES.length - (kinds.length > SERIES_SHAPES.length);
  for (const point of points) {
    const tip = () => [
      `Call ${point.index}: ${point.kind} of ${formatBytes(point.bytes)} in group ${point.group}`,
      point.origin,
      `${runNames.recorded} ${recordedTransfer(point)}`,
      `${runNames.replayed} ${replayedTransfer(point)}`,
      point.count > 1 && `And ${counted(point.count - 1, "more call")} close to it`];
    const shape = plot.point([point.recorded.transfer_us, point.replayed.transfer_us],
      Math.min(kinds.indexOf(point.kind), own), {hollow: point.recorded.upper_bound, tip});
    shape.addEventListener("click", () => onCall(point.index));
  }
  return figure("Transfer time of each call", plot.node,
    legend([
      ...kinds.slice(0, own).map((label, series) => ({label, series})),
      kinds.length > own && {label: kinds.slice(own).join(", "), series: own},
      points.some((point) => point.recorded.upper_bound)
        && {label: "hollow: recorded time is an upper bound", series: 5, hollow: true}]),
    caption("Above the dashed line, a call is slower than recorded. ", total > points.length
      && `${counted(total, "call")} are drawn as ${counted(points.length, "point")}, by merging neighbours.`));
}

function stepsChart(rows, runNames) {
  const times = (side) => rows.map((row) => [row.step, row[`${side}_us`]]);
  const sides = RUN_SIDES.filter((side) => times(side).some(([, time]) => time != null));
  const plot = chart({label: "Length of each step", height: 190,
    x: {values: rows.map((row) => row.step), title: "step",
      format: (step) => Number.isInteger(step) ? String(step) : ""},
    y: {values: [0, ...sides.flatMap(times).map(([, time]) => time)], format: formatMicros}});
  for (const side of sides) {
    plot.line(times(side), SIDE_SERIES[side]);
    for (const [step, time] of times(side)) {
      plot.point([step, time], SIDE_SERIES[side],
        {tip: () => [`Step ${step}`, `${runNames[side]} ${formatMicros(time)}`]});
    }
  }
  return [plot.node, legend(sides.map((side) =>
    ({label: runNames[side].toLowerCase(), series: SIDE_SERIES[side], line: true})))];
}

function stepsFigure({rows, total, average, left_out: leftOut}, runNames) {
  const ratio = (row) => row.ratio;
  return figure("Steps",
    rows.length > 1 && stepsChart(rows, runNames),
    table([
      {title: "Step", value: (row) => row.step},
      {title: runNames.recorded, value: (row) => row.recorded_us, format: formatMicros},
      {title: runNames.replayed, value: (row) => row.replayed_us, format: formatMicros},
      {title: "Ratio", optional: true, value: ratio, format: formatRatio},
      {title: "Over iterations", optional: true, value: (row) => row.range_us?.[1],
        format: (_, row) => row.range_us.map(formatMicros).join(" to ")},
    ], rows, {pageRows: 5}),
    rows.length > 1 && rows[0].range_us && caption("Medians over the iterations. The step at the "
      + `top takes each iteration's ${average} first, so it may differ from theirs.`),
    leftOut.length > 0 && caption(`Left out of the mean, as the start of the recording: ${leftOut.join(", ")}.`),
    total > rows.length && caption(`The first ${rows.length} of ${formatCount(total)}.`));
}

function callsSections(view, runNames, onCall) {
  const {calls, classes, scatter} = view;
  const marked = (test) => calls.rows.some(test);
  return [
    section("Comparison", figures(
      scatter.points.length > 0 ? scatterFigure(scatter, runNames, onCall)
        : figure("Transfer time of each call", caption("No call has a time in both runs.")),
      stepsFigure(view.steps, runNames))),
    calls.total > 0 && section("Calls",
      caption("Transfer times. Click a heading to sort, or a call to see it in the timeline. ",
        marked((row) => row.recorded?.upper_bound) && "≤ is an upper bound. ",
        marked((row) => row.near_timing_floor) && "~ is within five times the cost of timing a call."),
      figuresTable([
        {title: "Call", value: (row) => row.index},
        {title: "Step", optional: true, value: (row) => row.step},
        {title: "Seq", optional: true, value: (row) => row.seq, help: "PyTorch's sequence number"},
      ], calls, runNames, (row) => onCall(row.index)),
      classes.total < calls.total && [
        el("h3", {}, "By group, kind and size"),
        caption("Means over the calls. The difference is that of all of them together."),
        figuresTable([{title: "Calls", value: (row) => row.count, format: formatCount}],
          classes, runNames)]),
  ];
}
