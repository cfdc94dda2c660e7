#include "replay/report/html/pages.h"

#include <algorithm>
#include <map>

#include "fmt/ranges.h"
#include "replay/backends/registry/registry.h"
#include "replay/report/html/analysis_view.h"
#include "replay/report/html/page.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Together these keep a page well under 5 MB.
constexpr size_t kMostComparisons = 100;
// These three are shared among the comparisons.
constexpr size_t kMostClasses = 2000;
constexpr size_t kMostDifferences = 1000;
constexpr size_t kMostSamples = 20'000;
constexpr size_t kMostLaunches = 4000;
constexpr size_t kMostListed = 200;
constexpr size_t kMostTextBytes = 1000;

// Where `object[key]` is cut, `object[key + "_total"]` has its former length.
void CutList(Json& object, const std::string& key, size_t most) {
  auto& list = object.at(key).get_ref<Json::array_t&>();
  const size_t total = list.size();
  if (total <= most) return;
  list.resize(most);
  object[key + "_total"] = total;
}

// For what the program does not bound, such as a list of hosts or a launcher's complaint.
void CutText(Json& value) {
  if (!value.is_null()) value = Clipped(value.get<std::string>(), kMostTextBytes);
}

void ReduceComparison(Json& comparison, size_t among) {
  if (comparison.is_null()) return;
  comparison.erase("notes");
  for (const char* key : {"answer", "error"}) {
    if (comparison.contains(key)) CutText(comparison[key]);
  }
  CutList(comparison, "classes", kMostClasses / among);
  CutList(comparison, "environment", kMostDifferences / among);
  for (Json& difference : comparison.at("environment")) {
    CutText(difference.at("baseline"));
    CutText(difference.at("candidate"));
  }
  if (Json& step = comparison.at("step"); !step.is_null()) {
    CutList(step, "baseline_samples_us", kMostSamples / among);
    CutList(step, "candidate_samples_us", kMostSamples / among);
  }
}

// The launches of the stages that start with `stage`, each as [variant, stage, round, step].
// `variant` and `stage` are indices into "names", and `step` is null after a failure.
void AddLaunches(std::span<const Trial> trials, std::string_view stage, Json& view) {
  std::map<std::string_view, size_t> indices;
  Json names = Json::array();
  const auto index_of = [&](const std::string& name) {
    const auto [found, is_new] = indices.try_emplace(name, names.size());
    if (is_new) names.push_back(name);
    return found->second;
  };
  Json launches = Json::array();
  size_t total = 0;
  for (const Trial& trial : trials) {
    if (!trial.stage.starts_with(stage) || ++total > kMostLaunches) continue;
    launches.push_back(
        Json::array({index_of(trial.variant), index_of(trial.stage), trial.round,
                     trial.measurement ? Json(trial.measurement->step_us) : Json()}));
  }
  view["names"] = std::move(names);
  view["launches"] = std::move(launches);
  view["launches_total"] = total;
}

// One entry for each variant that failed, with its first error. Wrong data is a failure apart.
void AddFailures(std::span<const Trial> trials, Json& view) {
  std::map<std::pair<std::string_view, bool>, size_t> indices;
  Json failures = Json::array();
  Json warnings = Json::array();
  for (const Trial& trial : trials) {
    if (trial.error.empty()) continue;
    const auto [found, is_new] =
        indices.try_emplace({trial.variant, trial.wrong_data}, failures.size());
    if (is_new) {
      failures.push_back({{"variant", trial.variant},
                          {"wrong_data", trial.wrong_data},
                          {"error", Clipped(trial.error, kMostTextBytes)}});
      if (trial.wrong_data) warnings.push_back(WarnOfWrongData(trial.variant));
    }
    Json& failure = failures[found->second];
    failure["count"] = failure.value("count", 0) + 1;
  }
  view["failures"] = std::move(failures);
  view["wrong_data"] = std::move(warnings);
  for (const char* key : {"failures", "wrong_data"}) CutList(view, key, kMostListed);
}

// Null if it was never measured.
Json FirstLaunchOf(std::span<const Trial> trials, const std::string& variant) {
  const auto first = std::ranges::find_if(
      trials, [&](const Trial& trial) { return trial.variant == variant && trial.measurement; });
  if (first == trials.end()) return nullptr;
  const Measurement& launch = *first->measurement;
  Json view = {
      {"library", Clipped(DescribeLibrary(launch.backend, launch.library_version), kMostTextBytes)},
      {"facts", Json::object()},
      {"settings", Json::array()}};
  for (const auto& [name, value] : launch.environment) {
    if (launch.settings.contains(name)) {
      view["settings"].push_back({{"name", name}, {"value", Clipped(value, kMostTextBytes)}});
    } else {
      view["facts"][name] = Clipped(value, kMostTextBytes);
    }
  }
  return view;
}

template <typename Experiment>
Json ViewWithTrials(const Experiment& experiment, const std::string& baseline,
                    std::string_view stage_shown) {
  Json view = ViewOf(experiment, [](Codec& json, Experiment& all) { MapAllButTrials(json, all); });
  view["trials_total"] = experiment.trials.size();
  view["baseline_launch"] = FirstLaunchOf(experiment.trials, baseline);
  AddLaunches(experiment.trials, stage_shown, view);
  AddFailures(experiment.trials, view);
  return view;
}

// A launcher's complaint is too long for a heading.
std::string Headline(const Comparison& comparison) {
  if (comparison.error.empty()) return Clipped(comparison.answer, kMostTextBytes);
  return fmt::format("{} could not be compared with {}.", comparison.candidate,
                     comparison.baseline);
}

std::string Headline(const Regression& regression) {
  if (regression.bisection) return regression.bisection->answer;
  if (regression.outcomes.size() == 1) return Headline(regression.outcomes.front().comparison);
  std::vector<std::string> parts;
  for (const std::string_view outcome : {"slower", "faster", "same", "inconclusive", "failed"}) {
    const int64_t count = std::ranges::count(regression.outcomes, outcome, [](const Outcome& each) {
      return each.comparison.outcome();
    });
    if (count == 0) continue;
    const std::string state =
        fmt::format("{} {}{}", count == 1 ? "is" : "are", outcome == "same" ? "the " : "", outcome);
    parts.push_back(Counted(count, "candidate") + " " +
                    (outcome == "failed" ? "could not be compared" : state));
  }
  return fmt::format("Against {}, with a threshold of {}: {}.", regression.baseline.name,
                     FormatFraction(regression.rule.comparison.threshold), fmt::join(parts, ", "));
}

}  // namespace

std::string PageOf(const CompareResult& comparison) {
  Json view = ViewOf(comparison);
  ReduceComparison(view, 1);
  view["headline"] = Headline(comparison);
  if (comparison.recordings) {
    Json& recordings = view["recordings"];
    recordings["baseline"] = BreakdownView(comparison.recordings->baseline);
    recordings["candidate"] = BreakdownView(comparison.recordings->candidate);
    CutList(recordings, "calls", kMostClasses);
    for (Json& call : recordings["calls"]) CutText(call["dimension"]);
  }
  return MakePage(CompareResult::kDocument, comparison.provenance, comparison.notes,
                  std::move(view));
}

std::string PageOf(const Regression& regression) {
  Json view = ViewWithTrials(regression, regression.baseline.name, "");
  view["headline"] = Headline(regression);
  // The overall verdict's comparisons must survive the cut.
  if (auto& all = view.at("comparisons").get_ref<Json::array_t&>(); all.size() > kMostComparisons) {
    std::ranges::stable_partition(all, [&](const Json& each) {
      return each.at("verdict") == Name(regression.verdict) ||
             each.at("ending") == Name(Ending::kWrongData);
    });
  }
  CutList(view, "comparisons", kMostComparisons);
  CutList(view, "candidates", kMostListed);
  Json& comparisons = view.at("comparisons");
  for (Json& comparison : comparisons) ReduceComparison(comparison, comparisons.size());
  if (Json& reproducer = view.at("reproducer"); !reproducer.is_null()) {
    for (Json& each : reproducer.at("tries")) {
      ReduceComparison(each.at("comparison"), kMostComparisons);
    }
  }
  return MakePage(Regression::kDocument, regression.provenance, regression.notes, std::move(view));
}

std::string PageOf(const Tuning& tuning) {
  constexpr size_t kMostConfirmations = 4;
  Json view = ViewWithTrials(tuning, kDefaultVariant, "confirm");
  view["space"]["description"] = DescribeSpace(tuning);
  view["search"]["description"] = DescribeSearch(tuning);
  Json ranking = Json::array();
  Json faults = Json::array();
  for (Json& point : view.at("ranking")) {
    point.erase("variables");
    if (!point.at("fault").is_null()) CutText(point.at("fault").at("message"));
    (point.at("fault").is_null() ? ranking : faults).push_back(std::move(point));
  }
  view["ranking"] = std::move(ranking);
  view["faults"] = std::move(faults);
  for (const char* key : {"ranking", "faults", "left_out"}) CutList(view, key, kMostListed);
  for (Json& factor : view.at("space").at("factors")) CutList(factor, "values", kMostListed);
  for (Json& each : view.at("confirmations")) {
    ReduceComparison(each.at("comparison"), kMostConfirmations);
  }
  if (const Exploration* const shown = ShownExploration(tuning)) {
    Json exploration = std::move(view.at("explorations").at(shown - tuning.explorations.data()));
    exploration["description"] = DescribeExploration(tuning);
    CutList(exploration, "calls", kMostListed);
    view["exploration"] = std::move(exploration);
  }
  view.erase("explorations");
  if (tuning.size_rules) {
    Json& rules = view.at("tuner_rules");
    rules["description"] = DescribeSizeRules(tuning);
    if (tuning.size_rules->confirmation)
      ReduceComparison(rules.at("confirmation").at("comparison"), kMostConfirmations);
  }
  return MakePage(Tuning::kDocument, tuning.provenance, tuning.notes, std::move(view));
}

}  // namespace commreplay
