// What the pages of replay and predict share. The views call a prediction "replayed" too.

const RUN_SIDES = ["recorded", "replayed"];
const SIDE_SERIES = {recorded: 1, replayed: 0};

function versus(ratio, whose) {
  if (ratio >= 2 || ratio <= 0.5) return `${formatRatio(ratio)} ${whose}`;
  if (Math.abs(ratio - 1) < 0.0005) return `the same as ${whose}`;
  return `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? "more" : "less"} than ${whose}`;
}

// "33.4 to 44.3 ms", or one time where the two ends agree.
function formatEnds({low, high}) {
  if (low == null) return formatMicros(high);
  const [number, unit] = formatMicros(low).split(" ");
  return `${formatMicros(high).endsWith(` ${unit}`) ? number : formatMicros(low)} to ${formatMicros(high)}`;
}

// "takes 8 ms, 4.0% more than the recorded 7.7 ms".
function stepClause({recorded, job, step_us: step}) {
  const takes = `takes ${formatEnds(step)}`;
  if (step.low != null) {
    const own = formatEnds(job.step_us);
    return own === formatEnds(step) ? takes : `${takes}, where the job's own takes ${own}`;
  }
  const [whose, other] = job.basis === "bounds" ? ["the recorded", recorded.step_us]
    : ["the job's own", job.step_us.high];
  const ratio = ratioOf(step.high, other);
  return takes + (ratio == null ? "" : `, ${versus(ratio, whose)} ${formatMicros(other)}`);
}

function stepTile({recorded, steps, step_us: step}) {
  return {
    label: steps.total > 1 ? `Step, ${steps.average}` : "Step",
    value: formatEnds(step),
    detail: `recorded ${formatMicros(recorded.step_us)}`,
  };
}

// None if the job's own step is just the recorded one.
function jobTiles({job}) {
  const detail = job.basis !== "bounds" && !job.as_stated ? `the nearest to the ${job.basis} one` : {measured: "measured without recorders", given: "given with --step-time",
    bounds: "bounds; --step-time settles it"}[job.basis];
  return job.step_us.high == null || (job.basis === "bounds" && job.step_us.low == null) ? []
    : [{label: "The job's own step", value: formatEnds(job.step_us), detail}];
}

// The recorded figure is of the calls that have times, so it may not be that of all. A result of
// the first release has only totals.
function transferTile({analysis, recorded, replayed, calls, matched_ops: matched}) {
  const [before, now] = analysis.replayed
    ? RUN_SIDES.map((side) => analysis[side]?.breakdown.transfer_us) : [recorded.transfer_us, replayed.transfer_us];
  const time = (calls.upper_bounds > 0 ? "≤ " : "") + formatMicros(before);
  return {
    label: analysis.replayed ? "Transfer, a rank's in a step" : `Transfer, all ${counted(matched, "call")}`,
    value: formatMicros(now),
    detail: calls.recorded === 0 ? `recorded ${MISSING}` : calls.recorded === matched
      ? `recorded ${time}` : `recorded ${time}, for ${formatCount(calls.recorded)} of ${counted(matched, "call")}`,
  };
}

function upperBoundBanner({calls}) {
  return calls.upper_bounds > 0 && banner("warn", "Upper bounds.",
    `The recorded transfer time of ${formatCount(calls.upper_bounds)} of `
    + `${counted(calls.total, "call")} may include waiting, and is marked ≤. Their waits may be longer than shown.`);
}

// `early` are sections that follow the timeline.
function evidenceSections(view, [replayedName, shortName], ...early) {
  const runNames = {recorded: "Recorded", replayed: replayedName,
    short: {recorded: "Rec.", replayed: shortName}};
  const drawn = view.timeline && new Timeline(view.timeline, runNames);
  const onCall = (call) => drawn?.rows.length && drawn.showCall(call);
  const runs = RUN_SIDES.filter((side) => view.analysis[side])
    .map((side) => ({name: runNames[side], ...view.analysis[side]}));
  return [
    analysisSections(runs),
    timelineSection(drawn, view),
    early,
    callsSections(view, runNames, onCall),
    bandwidthSection(view.bandwidth, runNames),
    waitsSection(view, runNames),
    allToAllSection(view.all_to_all),
  ];
}
