// The page of regress.

function regressAnswer({comparisons, bisection, baseline, settings, verdict_counts: counts}) {
  if (bisection) return bisection.answer;
  if (comparisons.length === 1) return comparisonAnswer(comparisons[0]);
  const phrases = {slower: "slower", faster: "faster", same: "the same", inconclusive: "inconclusive"};
  const parts = Object.entries(phrases).filter(([verdict]) => counts[verdict]).map(([verdict, phrase]) =>
    `${counted(counts[verdict], "candidate")} ${counts[verdict] === 1 ? "is" : "are"} ${phrase}`);
  if (counts.failed) parts.push(`${counted(counts.failed, "candidate")} could not be compared`);
  return `Against ${baseline.name}, with a threshold of ${formatFraction(settings.threshold)}: ` +
    `${parts.join(", ") || "nothing was compared"}.`;
}

// For rows that hold a comparison.
function verdictColumns(comparisonOf) {
  const ofStep = (title, key, format) => ({title, value: (row) => comparisonOf(row).step?.[key], format});
  return [
    {title: "Verdict", text: true, value: (row) => verdictOf(comparisonOf(row)),
      format: (_, row) => verdictBadge(comparisonOf(row))},
    ofStep("Baseline median", "baseline_us", formatMicros),
    ofStep("Its median", "candidate_us", formatMicros),
    ofStep("Change", "ratio", formatChange),
    {title: "Interval", value: (row) => formatBounds(comparisonOf(row).step),
      sortKey: (row) => comparisonOf(row).step?.low},
    {title: "Rounds", value: (row) => launchesOfSide(comparisonOf(row), "baseline")},
  ];
}

function regressVerdictSection(view) {
  const isOne = view.comparisons.length === 1;
  const place = (each) => view.candidates.findIndex(({name}) => name === each.candidate);
  // A bisection jumps about among the releases.
  const ordered = view.bisection ? view.comparisons.toSorted((a, b) => place(a) - place(b)) : view.comparisons;
  const intervals = intervalFigure(ordered, (each) => each.candidate);
  const advice = ordered.filter((each) => each.advice).map((each) => el("p", {}, each.advice));
  if (isOne && !intervals && advice.length === 0) return null;
  const {error_rate: errorRate} = ordered[0] ?? {};
  return section(isOne ? "Verdict" : "Verdicts",
    intervals,
    !isOne && [
      table([settingsColumn("Candidate", (each) => each.candidate), ...verdictColumns((each) => each)], ordered),
      errorRate && caption(`Intervals are at ${formatFraction(1 - errorRate)} confidence.`),
    ],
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
    for (const node of [callsOf, differencesOf]) replaceContent(node, `${chosen.candidate} against ${chosen.baseline}.`);
    replaceContent(launches, trialFigures(view, chosen, [chosen.baseline, chosen.candidate]));
    replaceContent(calls, changedCallsTable(chosen));
    replaceContent(differences, differencesTable(chosen));
  };
  const first = [(each) => each.candidate === view.bisection?.first_slow, (each) => verdictOf(each) === view.verdict]
    .map((suits) => comparisons.findIndex(suits)).find((index) => index >= 0) ?? 0;
  const choice = chooser("Candidate", comparisons.map((each) => shortened(each.candidate, 100)), show);
  choice.querySelector("select").selectedIndex = first;
  show(first);
  const isMany = comparisons.length > 1;
  return [
    section("Launches", isMany && [controls(choice), sentence], launches),
    section("Calls", isMany && callsOf, calls),
    section("What differs", isMany && differencesOf, differences),
  ];
}

function bisectionSection({bisection, baseline, candidates, comparisons}) {
  if (!bisection) return null;
  const stepOf = ({name}) => comparisons.findIndex((each) => each.candidate === name);
  const blame = ({name}) => name === bisection.first_slow ? "first slow release"
    : bisection.suspects.includes(name) ? "may be the first slow one" : null;
  return section("Bisection",
    table([
      settingsColumn("Release", (release) => release.name),
      {title: "Tried in step", value: (release) => stepOf(release) + 1 || null},
      {title: "Verdict", text: true,
        value: (release) => stepOf(release) < 0 ? "not tried" : verdictOf(comparisons[stepOf(release)]),
        format: (text) => badge(VERDICT_TONES[text] ?? "plain", text)},
      {title: "Finding", text: true, optional: true, value: blame, format: (text) => el("b", {}, text)},
    ], candidates, {pageRows: 40}),
    caption(`Oldest first, each against ${baseline.name}. A bisection assumes that releases stay slow once they are.`));
}

function reproducerSection({reproducer}) {
  return reproducer && section("Reproducer",
    el("p", {}, reproducer.answer),
    reproducer.command && copyable(reproducer.command),
    table([
      textColumn("Workload tried", "contents"), textColumn("Pace", "pace"),
      {title: "Calls", value: (each) => each.calls, format: formatCount},
      ...verdictColumns((each) => each.comparison),
    ], reproducer.tries));
}

function variantsTable({baseline, candidates}) {
  const settings = ({variables}) => Object.entries(variables).map((pair) => pair.join("=")).join(" ") || null;
  return table([
    textColumn("Variant", "name"), textColumn("Library", "library"), textColumn("Register", "register"),
    {...settingsColumn("Variables", settings), optional: true},
  ], [baseline, ...candidates]);
}

registerPage("regress", (view, report) => {
  const {comparisons, settings} = view;
  const only = comparisons.length === 1 && comparisons[0];
  return [
    answer(regressAnswer(view)),
    wrongDataBanner(view.failures.filter((each) => each.wrong_data).map((each) => each.variant)),
    only?.error && banner("bad", "Failed.", only.error.split("\n")[0]),
    view.baseline_environment?.["test doubles"] ? doubleBanner() : doubleBannerByNotes(report.notes),
    only && comparisonTiles(only),
    regressVerdictSection(view),
    bisectionSection(view),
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
