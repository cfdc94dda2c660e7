// The page of regress.

// For rows that hold a comparison.
function verdictColumns(comparisonOf) {
  const ofStep = (title, key, format) =>
    ({title, value: (row) => comparisonOf(row).step?.[key], format});
  return [
    {title: "Verdict", text: true, value: (row) => verdictOf(comparisonOf(row)),
      format: (_, row) => verdictBadge(comparisonOf(row))},
    ofStep("Baseline median", "baseline_us", formatMicros),
    ofStep("Its median", "candidate_us", formatMicros),
    ofStep("Change", "ratio", formatChange),
    {title: "Interval", value: (row) => formatBounds(comparisonOf(row).step),
      sortKey: (row) => comparisonOf(row).step?.low},
    {title: "Rounds", value: (row) => launchesOfSide(comparisonOf(row), "baseline") || null},
  ];
}

// A bisection's table also has the releases that it did not try.
function verdictsTable({comparisons, candidates, bisection}) {
  const untried = ({name}) => ({candidate: name, verdict: "not tried"});
  const rows = !bisection ? comparisons : candidates.map((release) =>
    comparisons.find((each) => each.candidate === release.name) ?? untried(release));
  const blame = ({candidate}) => candidate === bisection.first_slow ? "the first slow one"
    : bisection.suspects.includes(candidate) ? "may be the first" : null;
  return table([
    settingsColumn(bisection ? "Release" : "Candidate", (each) => each.candidate),
    ...verdictColumns((each) => each),
    bisection && {title: "Bisection", text: true, optional: true, value: blame,
      format: (text) => el("b", {}, text)},
  ], rows, {pageRows: 40});
}

function regressVerdictSection(view) {
  const {comparisons, bisection} = view;
  const isOne = comparisons.length === 1 && !bisection;
  const intervals = intervalFigure(comparisons, (each) => each.candidate);
  const advice = comparisons.filter((each) => each.advice).map((each) => el("p", {}, each.advice));
  if (isOne && !intervals && advice.length === 0) return null;
  const errorRate = comparisons[0]?.error_rate;
  return section(isOne ? "Verdict" : "Verdicts",
    intervals,
    !isOne && [verdictsTable(view), caption(
      errorRate && `Each is against ${view.baseline.name}, at ` +
        `${formatFraction(1 - errorRate)} confidence. `,
      bisection && "A bisection assumes that releases stay slow once they are.")],
    cutCaption(view, "comparisons", "candidate"),
    advice.length > 3 ? folded("What would settle the inconclusive ones", advice) : advice);
}

// The evidence for one candidate at a time, first for the one that decided the verdict.
function candidateSections(view) {
  const {comparisons} = view;
  if (comparisons.length === 0) return null;
  const [sentence, launches, calls, differences] = [el("p"), el("div"), el("div"), el("div")];
  const [callsOf, differencesOf] = [caption(), caption()];
  const show = (index) => {
    const chosen = comparisons[index];
    replaceContent(sentence, chosen.answer);
    for (const node of [callsOf, differencesOf]) {
      replaceContent(node, `${chosen.candidate} against ${chosen.baseline}.`);
    }
    replaceContent(launches, trialFigures(view, chosen, [chosen.baseline, chosen.candidate]));
    replaceContent(calls, changedCallsTable(chosen));
    replaceContent(differences, differencesTable(chosen));
  };
  const first = [(each) => each.candidate === view.bisection?.first_slow,
    (each) => verdictOf(each) === view.verdict]
    .map((suits) => comparisons.findIndex(suits)).find((index) => index >= 0) ?? 0;
  const choice =
    chooser("Candidate", comparisons.map((each) => shortened(each.candidate, 100)), show);
  choice.querySelector("select").selectedIndex = first;
  show(first);
  const isMany = comparisons.length > 1;
  return [
    section("Launches", isMany && [controls(choice), sentence], launches),
    section("Calls", isMany && callsOf, calls),
    section("What differs", isMany && differencesOf, differences),
  ];
}

function reproducerSection({reproducer, bug_report: report}) {
  const folder = report && el("p", {}, report.answer);
  if (!reproducer) return folder && section("For a bug report", folder);
  return section("For a bug report",
    folder,
    el("p", {}, reproducer.answer),
    reproducer.command && copyable(reproducer.command),
    table([
      textColumn("Workload tried", "contents"), textColumn("Pace", "pace"),
      {title: "Calls", value: (each) => each.calls, format: formatCount},
      ...verdictColumns((each) => each.comparison),
    ], reproducer.tries));
}

function variantsTable({baseline, candidates}) {
  const settings = ({variables}) =>
    Object.entries(variables).map((pair) => pair.join("=")).join(" ") || null;
  return table([
    textColumn("Variant", "name"), textColumn("Library", "library"),
      textColumn("Register", "register"),
    {...settingsColumn("Variables", settings), optional: true},
  ], [baseline, ...candidates]);
}

registerPage("regress", (view) => {
  const {comparisons, settings} = view;
  const only = comparisons.length === 1 && comparisons[0];
  return [
    wrongDataBanners(view),
    answer(view.headline),
    only?.error && banner("bad", "Failed.", only.error.split("\n")[0]),
    baselineCaption(view),
    only && !view.bisection && comparisonTiles(only),
    regressVerdictSection(view),
    candidateSections(view),
    reproducerSection(view),
    failedTrialsSection(view),
    trialEnvironmentSection(view, [
      ["threshold", formatFraction(settings.threshold)],
      ["chance of a wrong verdict", `at most ${formatFraction(settings.error_rate)}`],
      ["most rounds", settings.max_rounds],
      ["data check", settings.verify ? "on" : "off"],
    ], folded("The variants", variantsTable(view), cutCaption(view, "candidates", "candidate"))),
  ];
});
