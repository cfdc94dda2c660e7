// The page of tune.

function exportLine([name, value]) {
  if (!/^[A-Za-z_]\w*$/.test(name)) return `# A shell cannot set ${shellWord(name)}.`;
  if (/\(hidden[:)]/.test(value)) return `# The value of ${name} is hidden here; exports.sh has it.`;
  return `export ${name}=${shellWord(value)}`;
}

function exportLines(variables) {
  return Object.entries(variables).map(exportLine).join("\n");
}

function settingsToCopy({settings, files}) {
  return settings && [
    Object.keys(settings.variables).length > 0 && copyable(exportLines(settings.variables)),
    settings.register && el("p", {}, el("b", {}, `register=${settings.register}`)),
    el("ul", {class: "conditions"}, settings.conditions.map((text) => el("li", {}, text))),
    files.length > 0 && caption(`Beside the result: ${files.join(", ")}.`),
  ];
}

function confirmationEvidence(view, {name, comparison}) {
  return comparison?.step && [
    intervalFigure([comparison], () => "candidate"),
    trialFigures(view, comparison, ["default", name]),
    el("h3", {}, "Calls"), changedCallsTable(comparison),
    el("h3", {}, "What differs"), differencesTable(comparison),
  ];
}

function confirmationSection(view) {
  return view.confirmations.length > 0 && section("Confirmation",
    caption("The search's best against the default, in fresh launches, which the search's luck " +
      "cannot flatter."),
    view.confirmations.map((each) => confirmationEvidence(view, each) ||
      el("p", {}, badge("bad", "did not hold up"), ` ${each.name}: ${each.answer}`)));
}

function tunerRulesSection(view) {
  if (!view.tuner_rules) return null;
  const {status, rules, confirmation, description} = view.tuner_rules;
  const tone = {confirmed: "good", rejected: "bad"}[status] ?? "warn";
  const lines = copyable(rules.map(printable).join("\n"));
  const evidence = confirmation && confirmationEvidence(view, confirmation);
  return section("Rules by size",
    el("p", {}, badge(tone, status), " ", description),
    status === "rejected" ? folded("The rules", lines) : [lines, caption(
      "NCCL_TUNER_CONFIG_FILE must name tuner-rules.csv, and NCCL_TUNER_PLUGIN the plugin.")],
    evidence && (status === "confirmed" && !view.beats_default ? evidence
      : folded("Their confirmation", evidence)));
}

function explorationSection({exploration}) {
  if (!exploration) return null;
  const calls = [textColumn("Calls", "kind"),
    {title: "Size", value: (row) => row.bytes, format: formatBytes},
    {title: "Ranks", value: (row) => row.ranks}, {title: "Nodes", value: (row) => row.nodes}];
  const choices = (title, of) =>
    ({title, text: true, optional: true, value: (row) => of(row) && formatChoices(of(row))});
  const ratio = (of) => ({title: "Ratio", optional: true, value: of, format: formatRatio});
  const tried = exploration.calls.flatMap((row) => row.tried.map((each) => ({...row, ...each})));
  return section("Algorithms, protocols and channels",
    caption(exploration.description),
    table([...calls, choices("NCCL's choice", (row) => row.own),
      {title: "Time", value: (row) => row.own_us, format: formatMicros},
      choices("Rule", (row) => row.chosen && [row.chosen.asked]), ratio((row) => row.chosen?.ratio),
    ], exploration.calls, {pageRows: 10}),
    cutCaption(exploration, "calls", "size"),
    folded("All that was tried", table([...calls, choices("Asked for", (row) => [row.asked]),
      choices("NCCL ran", (row) => row.logged), ratio((row) => row.ratio)], tried)));
}

function rankingSection(view) {
  if (view.ranking.length === 0) return null;
  const rows = view.ranking.map((row, index) => ({...row, place: index + 1}));
  const remark = ({name}) => name === "default" ? ["plain", "default"]
    : name === view.settings?.name ? ["good", "confirmed"]
    : view.confirmations.some((each) => each.name === name) ? ["warn", "not confirmed"] : null;
  return section("Ranking",
    caption(view.search.description),
    table([
      {title: "#", value: (row) => row.place},
      {title: "Step", value: (row) => row.ratio, format: formatRatio},
      intervalColumn("Faster | slower", rows, () => "plain"),
      {title: "Trials", value: (row) => row.trials},
      settingsColumn("Settings", (row) => row.name),
      {title: "Remark", text: true, optional: true, value: (row) => remark(row)?.[1],
        format: (_, row) => badge(...remark(row))},
    ], rows, {pageRows: 10}),
    cutCaption(view, "ranking", "point"));
}

function leftOutSection(view) {
  const {faults, left_out: leftOut} = view;
  return faults.length + leftOut.length > 0 && section("Left out",
    faults.length > 0 && [el("h3", {}, "Failed, or had no effect"), table([
      settingsColumn("Settings", (row) => row.name),
      {title: "Cause", text: true, value: (row) => row.fault.cause.replaceAll("_", " "),
        format: (cause) => badge(cause === "no effect" ? "warn" : "bad", cause)},
      messageColumn("Why", (row) => row.fault.message),
    ], faults), cutCaption(view, "faults", "point")],
    leftOut.length > 0 && [el("h3", {}, "Not tried"), table([
      settingsColumn("Settings", (row) => row.settings),
      {title: "Points", value: (row) => row.points, format: formatCount},
      messageColumn("Why", (row) => row.reason),
    ], leftOut), cutCaption(view, "left_out", "reason")]);
}

function factorsTable({factors}) {
  const words = ({variables, register}) =>
    [...Object.entries(variables).map((pair) => pair.join("=")), register && `register=${register}`]
      .filter(Boolean).join(" ");
  const rows =
    factors.flatMap(({name, values}) => values.map((level) => ({name, value: words(level)})));
  return [table([textColumn("Factor", "name"), textColumn("Value", "value")], rows),
    factors.map((factor) => cutCaption(factor, "values", "value"))];
}

registerPage("tune", (view) => {
  const comparison = view.confirmations.at(-1)?.comparison;
  return [
    wrongDataBanners(view),
    answer(view.answer),
    view.advice && el("p", {}, view.advice),
    settingsToCopy(view),
    baselineCaption(view),
    comparison && (view.beats_default || view.tuner_rules?.status !== "confirmed") &&
      comparisonTiles(comparison),
    view.beats_default ? [confirmationSection(view), tunerRulesSection(view)]
      : [tunerRulesSection(view), confirmationSection(view)],
    explorationSection(view),
    rankingSection(view),
    leftOutSection(view),
    failedTrialsSection(view),
    trialEnvironmentSection(view,
      [["search", view.search.method], ["space", view.space.description]],
      folded("The space", factorsTable(view.space))),
  ];
});
