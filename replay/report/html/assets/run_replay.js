// The page of replay.

function transferClause({transfer_ratio: ratio, calls}) {
  const which = calls.recorded < calls.total ? "the transfers that have recorded times" : "transfers";
  return `${which} take ${calls.upper_bounds > 0 ? "at least " : ""}${formatRatio(ratio)} as long`;
}

// At any other pace than the recorded one, the step is not the job's.
function replayFinding(view) {
  const hasRatio = view.transfer_ratio != null;
  if (view.step_us.high == null) {
    return "the graph does not give back its own recording, so its step says nothing about the job"
      + `${hasRatio ? `; ${transferClause(view)} as recorded` : ""}.`;
  }
  if (view.settings.pace === "recorded") {
    const hasBoth = hasRatio && view.recorded.step_us != null;
    return `the replayed step ${stepClause(view)}${hasBoth ? `; ${transferClause(view)}` : ""}.`;
  }
  const pace = `at the ${view.settings.pace} pace,`;
  return hasRatio ? `${pace} ${transferClause(view)} as recorded.`
    : `${pace} the replayed step takes ${formatMicros(view.replayed.step_us)}.`;
}

function replayAnswer(view) {
  const finding = replayFinding(view);
  if (view.verified === false) return answer("The replay gave wrong data, so its times do not count.");
  return answer(view.environment.has_mock ? `On a mock, ${finding}`
    : finding[0].toUpperCase() + finding.slice(1));
}

function replayTiles(view) {
  const verdict = view.verified == null ? "Not checked" : view.verified ? "✓ Verified" : "✕ Wrong";
  const atLeast = view.calls.upper_bounds > 0 && view.transfer_ratio != null ? "≥ " : "";
  return tiles([
    stepTile(view),
    ...jobTiles(view),
    transferTile(view),
    {label: "Transfer against recorded", value: atLeast + formatRatio(view.transfer_ratio),
      detail: "of the calls that have both times"},
    {label: "Data", value: verdict, detail: view.verified == null && "--verify checks it"},
  ]);
}

registerPage("replay", (view) => [
  replayAnswer(view),
  caption(`${counted(view.matched_ops, "call")} of ${counted(view.world_size, "rank")} on `
    + `${view.environment.description}, at the ${view.settings.pace} pace; `
    + (view.iterations === 1 ? "1 iteration." : `medians of ${view.iterations} iterations`
      + (view.sampled_iterations > 0
        ? `, and for single steps and calls of a sample of ${view.sampled_iterations}.` : "."))),
  view.verified === false && wrongOutputsBanner(view.wrong_outputs),
  upperBoundBanner(view),
  replayTiles(view),
  seriesSection(view.series),
  evidenceSections(view, ["Replayed", "Rep."]),
  environmentSection(view.environment, [
    ["recorded on", formatNames(view.recorded_on.hosts)],
    ["recorded GPUs", formatNames(view.recorded_on.devices)],
    ["recorded NCCL", formatNames(view.recorded_on.library_versions)],
    ...optionFacts(view.settings, view.environment),
  ]),
]);
