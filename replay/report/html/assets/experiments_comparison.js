// One candidate against its baseline, as compare, regress and tune show it.

// 0.03 is "3%".
function formatFraction(fraction) {
  return `${Number((100 * fraction).toPrecision(4))}%`;
}

function formatBounds(estimate) {
  return estimate?.low == null || estimate.high == null ? null
    : `${formatChange(estimate.low)} to ${formatChange(estimate.high)}`;
}

// For a list that the view has cut.
function cutCaption(holder, key, noun) {
  const total = holder[`${key}_total`];
  return total > holder[key].length &&
    caption(`${formatCount(holder[key].length)} of ${counted(total, noun)} are shown; `,
      "result.json has all.");
}

function verdictOf(comparison) {
  return comparison.error ? "failed" : comparison.verdict;
}

function verdictBadge(comparison) {
  return badge(verdictTone(verdictOf(comparison)), verdictOf(comparison));
}

function launchesOfSide({step}, side) {
  return step?.[`${side}_samples_us_total`] ?? step?.[`${side}_samples_us`].length ?? 0;
}

function describeInterval({step, method, error_rate: errorRate, launch_noise: noise}) {
  const bounds = formatBounds(step);
  if (method === "identical") return "both sides are the same launches";
  if (!bounds) return "too few launches for an interval";
  return method === "allowance" ? `${bounds}, allowing ${formatFraction(noise)} for noise`
    : `${bounds} (${formatFraction(1 - errorRate)})`;
}

function comparisonTiles(comparison) {
  const {step, transfer, quantity, threshold} = comparison;
  if (!step || comparison.error) return null;
  const median = (side) => {
    const launches = launchesOfSide(comparison, side);
    if (comparison.recordings) {
      return {label: `Step of the ${side}`, value: formatMicros(step[`${side}_us`]),
        detail: `mean of ${counted(launches, "step")}`};
    }
    return {label: `Median of the ${side}`, value: formatMicros(step[`${side}_us`]),
      detail: launches === 1 ? "1 launch" : `${formatCount(launches)} launches`};
  };
  return tiles([
    {label: "Verdict", detail: `threshold ±${formatFraction(threshold)}`,
      value: el("span", {class: `verdict ${verdictTone(comparison.verdict)}`},
        comparison.verdict)},
    {label: `Change of the ${comparison.by_mean ? "mean " : ""}${quantity}`,
      value: formatChange(step.ratio),
      detail: describeInterval(comparison)},
    median("baseline"), median("candidate"),
    transfer && {label: "Change of all transfers", value: formatChange(transfer.ratio),
      detail: formatBounds(transfer) ?? "no interval"},
  ]);
}

const INTERVAL_METHODS = {
  paired: "Each round launched both sides in random order, and the change is estimated from the " +
    "rounds' ratios.",
  rank_sum: "The launches were not interleaved, so a change of the machine counts as the " +
    "candidate's.",
  allowance: "With so few launches the noise between them is assumed: this is no confidence " +
    "interval.",
};

// `label` names a comparison's row.
function intervalFigure(comparisons, label) {
  const measured = comparisons.filter((each) => each.step && !each.error);
  if (measured.length === 0) return null;
  const rows =
    measured.map((each) => ({label: label(each), estimate: each.step, verdict: each.verdict}));
  return [intervalChart(rows, measured[0]), caption(
    `The shaded band is the threshold, ±${formatFraction(measured[0].threshold)}. `,
    "A verdict needs the whole interval to its left (faster), to its right (slower) or inside it ",
    "(same). ",
    INTERVAL_METHODS[measured[0].method],
    measured.some((each) => each.by_mean) &&
      " Where the usual launch would mislead, the change is that of the mean.")];
}

// Null unless some launch was slow, hung or failed.
function launchModesTable({launches}) {
  const rows = launches ? ["baseline", "candidate"].map((side) => ({side, ...launches[side]})) : [];
  if (!rows.some((row) => row.slow + row.hung + row.failed > 0)) return null;
  const rate = (title, count, total) => ({title,
    value: (row) => row[total] > 0 ? count(row) / row[total] : null,
    format: (share, row) => `${count(row)} of ${row[total]} (${formatPercent(share)})`});
  const time = (title, key) => ({title, value: (row) => row[key], format: formatMicros});
  return [
    table([
      textColumn("Side", "side"),
      rate("Usual", (row) => row.compared - row.slow, "compared"), time("Usual step", "usual_us"),
      rate("Slow", (row) => row.slow, "compared"), time("Slow step", "slow_us"),
      time("Mean step", "mean_us"),
      rate("Hung", (row) => row.hung, "tried"), rate("Failed", (row) => row.failed, "tried"),
    ], rows),
    caption("A slow launch takes at least half as long again as is usual on its side."),
  ];
}

// `launches` are those for launchOrderChart, if their order is known.
function launchFigures(comparison, [baseline, candidate], launches = []) {
  if (!comparison.step && launches.length === 0) {
    return caption("No launch was measured on both sides.");
  }
  return [
    legend([{label: `baseline: ${baseline}`, series: 0},
      {label: `candidate: ${candidate}`, series: 1}]),
    figures(
      comparison.step && figure("Distribution", launchSpreadChart(comparison),
        ["baseline", "candidate"].map((side) =>
          cutCaption(comparison.step, `${side}_samples_us`, "sample"))),
      launches.length > 0 && figure("In the order run", launchOrderChart(launches),
        launches.some((launch) => launch.time == null) &&
          caption("A cross at the top is a launch that failed."))),
    launchModesTable(comparison),
  ];
}

function choicesCell({baseline_choices: before, candidate_choices: after}) {
  if (!before && !after) return null;
  const [from, to] = [before, after].map(formatChoices);
  return from === to ? from : `${from} → ${to}`;
}

function choicesChanged({baseline_choices: before, candidate_choices: after}) {
  return before && after && JSON.stringify(before) !== JSON.stringify(after);
}

function changedCallsTable(comparison) {
  const {classes} = comparison;
  if (classes.length === 0) return caption("No call was timed on both sides.");
  const firstRanks = new Map();
  for (const {group, first_rank: rank} of classes) {
    firstRanks.set(group, (firstRanks.get(group) ?? new Set()).add(rank));
  }
  const tone = (row) => !row.changed ? "plain" : row.ratio > 1 ? "bad" : "good";
  const finding = (row) => row.changed ? (row.ratio > 1 ? "slower" : "faster")
    : !row.tested ? "not tested" : row.low == null ? "too few launches" : "no clear change";
  const time = (title, key) => ({title, value: (row) => row[key], format: formatMicros});
  return [
    table([
      {title: "Group", text: true, value: (row) => row.group, format: (name, row) =>
        [shortened(name, 24), firstRanks.get(name).size > 1 && ` (rank ${row.first_rank})`]},
      {title: "Kind", text: true, value: (row) => row.kind},
      {title: "Size", value: (row) => row.bytes, format: formatBytes},
      {title: "Calls", value: (row) => row.count, format: formatCount},
      time("Baseline", "baseline_us"), time("Candidate", "candidate_us"),
      {title: "Change", value: (row) => row.ratio, format: formatChange},
      {title: "Interval", optional: true, value: formatBounds, sortKey: (row) => row.low},
      intervalColumn("Faster | slower", classes, tone),
      {title: "Finding", text: true, value: finding, format: (text, row) => badge(tone(row), text)},
      {title: "Share", optional: true, value: (row) => row.changed ? row.share : null,
        format: formatPercent},
      {title: "Algorithm", text: true, optional: true, value: choicesCell, format: (text, row) =>
        choicesChanged(row) ? el("b", {}, text) : text},
    ], classes),
    caption("Times are medians, of all the calls of a row in one iteration. ",
      comparison.method === "paired" && "The change is from the rounds' ratios, not from those. ",
      classes.some((row) => row.changed) &&
      "A share is of the transfer time that all rows which moved the same way gained or lost; it " +
        "is no share of the step."),
    cutCaption(comparison, "classes", "row"),
  ];
}

function differencesTable(comparison) {
  if (comparison.environment.length === 0) {
    return caption(comparison.step || comparison.recordings ? "Nothing that was recorded differs between the sides."
      : "Unknown, without launches of both sides.");
  }
  const side = (title, key) => ({title, text: true, value: (row) => row[key] ?? "(unset)"});
  return [
    table(
      [textColumn("Name", "name"), side("Baseline", "baseline"), side("Candidate", "candidate")],
      comparison.environment, {pageRows: 40}),
    cutCaption(comparison, "environment", "difference"),
  ];
}

function recordedCallsTable(rows) {
  // One text if both sides have the same.
  const both = (text) => (row) =>
    [...new Set([row.baseline, row.candidate].filter(Boolean).map(text))].join(" → ");
  const time = (title, side) =>
    ({title, optional: true, value: (row) => row[side]?.transfer_us,
      format: (micros, row) => (row[side].upper_bound ? "≤ " : "") + formatMicros(micros)});
  return table([
    textColumn("Dimension", "dimension"), textColumn("Kind", "kind"),
    {title: "Size", value: (row) => row.bytes,
      format: (bytes, row) => formatBytes(bytes) + (row.uneven ? " and up, uneven" : "")},
    {title: "Calls a step", value: both((side) => formatCallsInStep(side.calls))},
    time("Baseline", "baseline"), time("Candidate", "candidate"),
    differenceColumn("Change a step", (row) => row.change_us),
    {title: "Origin", text: true, optional: true, format: (_, row) => both((side) => side.origin ?? MISSING)(row),
      value: (row) => row.baseline?.origin ?? row.candidate?.origin},
  ], rows, {pageRows: 10});
}

function recordingsSections(recordings) {
  const runs = [{name: "Baseline", breakdown: recordings.baseline},
    {name: "Candidate", breakdown: recordings.candidate}];
  const titles = {matched: "In both", came: "Came", went: "Went"};
  return [
    stepSection(runs, true),
    section("Calls",
      caption("The usual transfer time of one call, and what the change comes to in a step."),
      Object.entries(titles).map(([status, title]) => {
        const rows = recordings.calls.filter((row) => row.status === status);
        return [el("h3", {}, title), rows.length > 0 ? recordedCallsTable(rows) : caption("None.")];
      }),
      cutCaption(recordings, "calls", "row")),
    originsSection(runs),
  ];
}

registerPage("compare", (view) => [
  answer(view.headline),
  view.error && banner("bad", "Failed.", view.error),
  comparisonTiles(view),
  view.step && section("Verdict", intervalFigure([view], (each) => each.candidate)),
  view.recordings ? recordingsSections(view.recordings) : [
    section("Launches", launchFigures(view, [view.baseline, view.candidate])),
    section("Calls", changedCallsTable(view)),
  ],
  section("What differs", differencesTable(view)),
]);
