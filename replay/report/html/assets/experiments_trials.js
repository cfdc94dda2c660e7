// What regress and tune show of their trials.

// For launchOrderChart: both sides' launches in the stages that compared them on the whole job.
function launchesBetween(view, [baseline, candidate]) {
  const all = view.launches.map(([variant, stage, round, time]) =>
    ({side: [baseline, candidate].indexOf(view.names[variant]), stage: view.names[stage], round,
      time}))
    .filter(({side, stage}) => side >= 0 && !stage.startsWith("reproduce"));
  const stages = new Set(all.filter(({side}) => side === 1).map(({stage}) => stage));
  const last = all.findLast(({side}) => side === 1);
  return all.filter(({stage, round}) => stages.has(stage) &&
    (stage !== last.stage || round <= last.round));
}

function trialFigures(view, comparison, sides) {
  return [launchFigures(comparison, sides, launchesBetween(view, sides)),
    cutCaption(view, "launches", "trial")];
}

// "A=1 B=2", a setting to a line.
function settingLines(name) {
  return el("div", {class: "setting-words"},
    name.split(/ (?=\w+=)/).map((word) => el("span", {}, word)));
}

function settingsColumn(title, value) {
  return {title, text: true, value, format: settingLines};
}

function messageColumn(title, value) {
  return {title, text: true, value,
    format: (text) => text.split("\n").map((line) => el("div", {}, line))};
}

function wrongDataBanners(view) {
  return view.wrong_data.map((warning) => banner("bad", "Wrong data.", warning));
}

function failedTrialsSection(view) {
  return view.failures.length > 0 && section("Failed trials",
    table([
      settingsColumn("Variant", (row) => row.variant),
      {title: "Failure", text: true, value: (row) => row.wrong_data ? "wrong data" : "failed",
        format: (text) => badge("bad", text)},
      {title: "Trials", value: (row) => row.count},
      messageColumn("First error", (row) => row.error),
    ], view.failures),
    cutCaption(view, "failures", "variant"),
    caption("trials.log, beside the result, has the output of the launches."));
}

function baselineCaption({baseline_launch: launch}) {
  if (!launch) return null;
  const {device, pace} = launch.facts;
  return caption("The baseline ran with ", launch.library, device && ` on ${device}`,
    pace && `, at --pace ${pace}`, ".");
}

// `pairs` are facts of the experiment itself.
function trialEnvironmentSection(view, pairs, ...children) {
  const launch = view.baseline_launch;
  return section("Environment",
    facts([["trials", formatCount(view.trials_total)], ...pairs]),
    launch && [el("h3", {}, "The baseline's first launch"), facts(optionFacts(launch.facts))],
    launch?.settings.length > 0 &&
      table([textColumn("Setting", "name"), textColumn("Effective", "value")], launch.settings),
    children);
}
