// What the pages of replay and predict share. The views call a prediction "replayed" too.

const RUN_SIDES = ["recorded", "replayed"];
const SIDE_SERIES = {recorded: 1, replayed: 0};

function versusRecorded(ratio) {
  if (ratio >= 2 || ratio <= 0.5) return `${formatRatio(ratio)} the recorded`;
  if (Math.abs(ratio - 1) < 0.0005) return "the same as the recorded";
  return `${formatPercent(Math.abs(ratio - 1))} ${ratio > 1 ? "more" : "less"} than the recorded`;
}

// "takes 8 ms, 4.0% more than the recorded 7.7 ms".
function stepClause({recorded, replayed}) {
  const ratio = ratioOf(replayed.step_us, recorded.step_us);
  return `takes ${formatMicros(replayed.step_us)}`
    + (ratio == null ? "" : `, ${versusRecorded(ratio)} ${formatMicros(recorded.step_us)}`);
}

function stepTile({recorded, replayed, steps}) {
  return {
    label: steps.total > 1 ? `Step, median of ${steps.total}` : "Step",
    value: formatMicros(replayed.step_us),
    detail: `recorded ${formatMicros(recorded.step_us)}`,
  };
}

// The recorded total is of the calls that have times, so it may not be that of all.
function transferTile({recorded, replayed, calls, matched_ops: matched}) {
  const total = (calls.upper_bounds > 0 ? "≤ " : "") + formatMicros(recorded.transfer_us);
  return {
    label: `Transfer, all ${counted(matched, "call")}`,
    value: formatMicros(replayed.transfer_us),
    detail: calls.recorded === 0 ? `recorded ${MISSING}` : calls.recorded === matched
      ? `recorded ${total}` : `recorded ${total} for ${formatCount(calls.recorded)} of them`,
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
  return [
    timelineSection(drawn, view),
    early,
    callsSections(view, runNames, onCall),
    bandwidthSection(view.bandwidth, runNames),
    waitsSection(view, runNames),
    allToAllSection(view.all_to_all),
  ];
}
