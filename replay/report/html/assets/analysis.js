// Where a step goes, by dimension and by origin; expected bandwidth; and groups beside their like.
// A run is {name, breakdown, bandwidth, like_groups}, from AnalysisView() in C++.

// The colours of the dimensions that take most time. The others share the last.
const DIMENSION_SERIES = [0, 3, 1, 4];

function timeColumn(title, key, help) {
  return {title, help, optional: true, value: (row) => row[key], format: formatMicros};
}

function formatCallsInStep(calls) {
  return calls >= 100 ? formatCount(Math.round(calls)) : String(Number(calls.toPrecision(3)));
}

// Each {label, swatch, time(breakdown)}.
function stepParts(runs) {
  const names = [...new Set(runs.flatMap((run) => run.breakdown.dimensions.rows.map((row) => row.name)))];
  const shown = names.slice(0, 12);
  const exposed = (name) => ({dimensions}) =>
    dimensions.rows.find((row) => row.name === name)?.exposed_us ?? 0;
  const series = (index) => seriesClass(DIMENSION_SERIES[Math.min(index, DIMENSION_SERIES.length - 1)]);
  return [
    {label: "compute", swatch: seriesClass(2), time: ({parts}) => parts.compute_us},
    ...shown.map((name, index) =>
      ({label: `exposed transfer, ${name}`, swatch: series(index), time: exposed(name)})),
    names.length > shown.length && {label: "exposed transfer, others", swatch: series(shown.length),
      time: (breakdown) =>
        shown.reduce((left, name) => left - exposed(name)(breakdown), breakdown.parts.exposed_transfer_us)},
    {label: "waiting for other ranks", swatch: "waiting", time: ({parts}) => parts.wait_us},
    {label: "idle", swatch: "gap", time: ({parts}) => parts.idle_us},
  ].filter(Boolean);
}

function stepBars(runs, parts) {
  const longest = Math.max(...runs.map((run) => run.breakdown.parts.step_us));
  return el("div", {class: "step-bars"}, runs.map(({name, breakdown}) => [
    el("span", {}, name),
    el("div", {}, parts.map(({label, swatch, time}) => el("i", {
      class: `swatch ${swatch}`, title: `${label}: ${formatMicros(time(breakdown))}`,
      style: `width: ${100 * (time(breakdown) ?? 0) / longest}%`}))),
    el("span", {class: "number"}, formatMicros(breakdown.parts.step_us)),
  ]));
}

function stepPartsFigure(runs, showsChange) {
  const parts = stepParts(runs);
  const time = (run) => (part) => part.time(run.breakdown);
  return [
    stepBars(runs, parts),
    table([
      {title: "Part", text: true, value: (part) => part.label,
        format: (label, part) => [el("i", {class: `swatch ${part.swatch}`}), " ", label]},
      ...runs.flatMap((run) => [
        {title: run.name, value: time(run), format: formatMicros},
        {title: "Share", value: (part) => ratioOf(time(run)(part), run.breakdown.parts.step_us),
          format: formatPercent}]),
      showsChange && runs.length === 2 &&
        differenceColumn("Change", (part) => runs.some((run) => time(run)(part) == null) ? null
          : time(runs[1])(part) - time(runs[0])(part)),
    ], parts, {pageRows: parts.length}),
    caption("A transfer or a wait counts only while the rank computes nothing. Idle is the rest, ",
      "such as a GPU that waits for its host. ",
      runs.some((run) => run.breakdown.upper_bound) && "Some of the recorded transfer may be waiting."),
  ];
}

function callsInStepTable(first, {rows, total}, upperBound) {
  return [
    table([...first,
      {title: "Calls", value: (row) => row.calls, format: formatCallsInStep},
      {title: "Bytes", value: (row) => row.bytes, format: (bytes) => formatBytes(Math.round(bytes))},
      {...timeColumn("Transfer", "transfer_us", "Exposed or not"),
        format: (time) => (upperBound ? "≤ " : "") + formatMicros(time)},
      timeColumn("Exposed", "exposed_us", "Transfer while nothing is computed"),
      timeColumn("Waiting", "wait_us", "For other ranks, while nothing is computed"),
    ], rows, {pageRows: 8}),
    total > rows.length && caption(`The first ${rows.length} of ${formatCount(total)}.`),
  ];
}

// A drop-down list, if there is a choice, above what `draw` makes of the chosen one of `options`.
function chosenFrom(label, options, draw) {
  const holder = el("div", {}, draw(options[0]));
  return [
    options.length > 1 && controls(chooser(label, options.map(({name}) => name),
      (index) => replaceContent(holder, draw(options[index])))),
    holder,
  ];
}

function stepSection(runs, showsChange = false) {
  const divided = runs.filter((run) => run.breakdown.parts);
  return runs.some((run) => run.breakdown.dimensions.total > 0) && section("Step",
    caption("Where one step goes, as a mean over the ranks and the steps."),
    divided.length > 0 && stepPartsFigure(divided, showsChange),
    el("h3", {}, "By dimension"),
    chosenFrom("Run", [...runs].reverse(), ({breakdown}) => callsInStepTable([
      textColumn("Dimension", "name"), textColumn("Parallelism", "parallelism"),
      {title: "Groups", value: (row) => row.groups, format: formatCount},
      {title: "Ranks", value: (row) => row.group_size, format: formatCount},
    ], breakdown.dimensions, breakdown.upper_bound)));
}

function originsSection(runs) {
  const options = [...runs].reverse().flatMap(({name, breakdown}) => {
    const {origins, merged_origins: merged, upper_bound: upperBound} = breakdown;
    return [merged.total < origins.total && {name: `${name}, layers summed`, list: merged, upperBound},
      origins.total > 0 && {name, list: origins, upperBound}];
  }).filter(Boolean);
  return options.length > 0 && section("Origins",
    caption("The calls of one step, by the annotation, module or line of source that they come from."),
    chosenFrom("Run", options, ({list, upperBound}) => callsInStepTable(
      [{title: "Origin", text: true, value: (row) => row.name ?? "(unknown)"}], list, upperBound)));
}

// For rows with `busbw_gbps` and `expected`.
function expectedColumns() {
  const reached = (share, row) => (row.lower_bound ? "≥ " : "") + formatPercent(share);
  return [
    {title: "Expected", optional: true, value: (row) => row.expected?.busbw_gbps, format: formatRate},
    {title: "Reached", optional: true, value: (row) => ratioOf(row.busbw_gbps, row.expected?.busbw_gbps),
      format: (share, row) => [row.expected.far_below && [badge("bad", "far below"), " "], reached(share, row)]},
  ];
}

function expectedSection(runs) {
  const checked = runs.filter((run) => run.bandwidth).reverse();
  return checked.length > 0 && section("Expected", checked.map(({name, bandwidth}) => [
    el("h3", {}, `${name} bus bandwidth, in GB/s`),
    caption(bandwidth.expectations),
    table([
      textColumn("Dimension", "dimension"), textColumn("Kind", "kind"),
      {title: "Ranks", value: (row) => row.ranks}, {title: "Nodes", value: (row) => row.nodes},
      {title: "Size", value: (row) => row.bytes, format: formatBytes},
      {title: "Calls", value: (row) => row.count, format: formatCount},
      {title: "busbw", value: (row) => row.busbw_gbps,
        format: (rate, row) => (row.lower_bound ? "≥ " : "") + formatRate(rate)},
      ...expectedColumns(),
    ], bandwidth.rows, {pageRows: 6}),
  ]));
}

// `noun` is the word for a group.
function likeGroupsFigure({compared, slow, groups}, noun = "group") {
  return [
    slow.map((sentence) => banner("bad", "Slow.", sentence)),
    slow.length === 0 && el("p", {}, `None of ${counted(compared, noun)} is clearly slower than most of its like.`),
    table([
      noun === "group" && textColumn("Dimension", "dimension"),
      textColumn("Ranks", "ranks"), textColumn("Hosts", "hosts"),
      {title: "Against its like", value: (row) => row.ratio,
        format: (ratio, row) => [row.slow && [badge("bad", "slow"), " "], formatRatio(ratio)]},
    ], groups, {pageRows: 8}),
    compared > groups.length && caption(`The slowest ${groups.length} of ${formatCount(compared)}.`),
  ];
}

function likeGroupsSection(runs) {
  const compared = runs.filter((run) => run.like_groups).reverse();
  return compared.length > 0 && section("Like groups",
    caption("Each group's transfer times over those of others that make the same calls. What slows ",
      "all of them does not show here; commreplay doctor finds that, by timing pairs of hosts."),
    compared.map((run) => [el("h3", {}, run.name), likeGroupsFigure(run.like_groups)]));
}

function analysisSections(runs) {
  return [stepSection(runs), originsSection(runs), expectedSection(runs), likeGroupsSection(runs)];
}
