// The page of tune. Its sentences come with the result; one that lacks them gets short ones.

function tuneAnswer({answer: sentence, beats_default: beatsDefault, no_answer: why}) {
  if (sentence) return sentence;
  if (why) return `There is no answer: ${why}.`;
  return beatsDefault ? "These settings beat the default." : "No setting was shown to beat the default.";
}

function describeGain({answer: clause, fault, comparison}) {
  return clause ?? fault?.message ?? `the step changes by ${formatChange(comparison?.step?.ratio)}`;
}

function exportLines(variables) {
  return Object.entries(variables).map(([name, value]) => /^[A-Za-z_]\w*$/.test(name)
    ? `export ${name}=${shellWord(value)}` : `# A shell cannot set ${shellWord(name)}.`).join("\n");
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
      el("p", {}, badge("bad", "did not hold up"), ` ${each.name}: ${describeGain(each)}`)));
}

function tunerRulesSection(view) {
  if (!view.tuner_rules) return null;
  const {status, rules, confirmation} = view.tuner_rules;
  const [tone, word] =
    {confirmed: ["good", "confirmed"], rejected: ["bad", "not recommended"]}[status] ??
    ["warn", "unconfirmed"];
  const lines = copyable(rules.map(printable).join("\n"));
  const evidence = confirmation && confirmationEvidence(view, confirmation);
  return section("Rules by size",
    el("p", {}, badge(tone, word), ` ${counted(rules.length, "rule")} for the tuner plugin: `,
      confirmation ? `${describeGain(confirmation)}.` : "no trial has shown a gain."),
    status === "rejected" ? folded("The rules", lines) : [lines, caption(
      "Name tuner-rules.csv in NCCL_TUNER_CONFIG_FILE, and the plugin in NCCL_TUNER_PLUGIN.",
      view.beats_default &&
        " Use the rules or the settings, not both: NCCL_ALGO and NCCL_PROTO outrank a tuner.")],
    evidence && (status === "confirmed" && !view.beats_default ? evidence
      : folded("Their confirmation", evidence)));
}

function describeSpace({points, combinations}) {
  return points == null ? counted(combinations, "combination") : counted(points, "point");
}

function rankingSection(view) {
  if (view.ranking.length === 0) return null;
  const rows = view.ranking.map((row, index) => ({...row, place: index + 1}));
  const tried = (view.ranking_total ?? rows.length) + (view.faults_total ?? view.faults.length);
  const remark = ({name}) => name === "default" ? ["plain", "default"]
    : name === view.settings?.name ? ["good", "confirmed"]
    : view.confirmations.some((each) => each.name === name) ? ["warn", "not confirmed"] : null;
  return section("Ranking",
    banner("warn", "Chance flatters the best.",
      "They lead partly by luck, and have no interval. Only a confirmation shows a gain."),
    caption(`The search tried ${formatCount(tried)} of ${describeSpace(view.space)} in `,
      `${counted(view.search.trials, "trial")}. The order is the search's own, and steps `,
      "are over the default's in the same rounds."),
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
      {title: "Cause", text: true, value: (row) => row.fault.cause.replace("_", " "),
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
    wrongDataBanner(view.wrong_data),
    answer(tuneAnswer(view)),
    view.advice && el("p", {}, view.advice),
    view.library?.is_double && mockBanner(),
    settingsToCopy(view),
    baselineCaption(view),
    comparison && (view.beats_default || view.tuner_rules?.status !== "confirmed") &&
      comparisonTiles(comparison),
    view.beats_default ? [confirmationSection(view), tunerRulesSection(view)]
      : [tunerRulesSection(view), confirmationSection(view)],
    rankingSection(view),
    leftOutSection(view),
    failedTrialsSection(view),
    trialEnvironmentSection(view,
      [["search", view.search.method], ["space", describeSpace(view.space)]],
      folded("The space", factorsTable(view.space))),
  ];
});
