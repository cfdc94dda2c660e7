#include "replay/report/html/experiment_view.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "replay/report/html/view_parts.h"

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
constexpr size_t kMostTrialRows = 5000;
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
  if (!value.is_null()) value = Clipped(value, kMostTextBytes);
}

// The frame of the page has the notes.
Json CopyWithout(const Json& object, const std::string& left_out) {
  Json copy = Json::object();
  for (const auto& [key, value] : object.items()) {
    if (key != left_out && key != "notes") copy[key] = value;
  }
  return copy;
}

void ReduceComparison(Json& comparison, size_t among) {
  if (comparison.is_null()) return;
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
void AddLaunches(const Json& trials, std::string_view stage, Json& view) {
  std::map<std::string, size_t> indices;
  Json names = Json::array();
  const auto index_of = [&](const Json& name) {
    const auto [found, is_new] = indices.try_emplace(name.get<std::string>(), names.size());
    if (is_new) names.push_back(name);
    return found->second;
  };
  Json launches = Json::array();
  size_t total = 0;
  for (const Json& trial : trials) {
    if (!trial.at("stage").get<std::string>().starts_with(stage) || ++total > kMostLaunches)
      continue;
    const Json& measurement = trial.at("measurement");
    launches.push_back(
        Json::array({index_of(trial.at("variant")), index_of(trial.at("stage")), trial.at("round"),
                     measurement.is_null() ? Json() : measurement.at("step_us")}));
  }
  view["names"] = std::move(names);
  view["launches"] = std::move(launches);
  view["launches_total"] = total;
}

// One entry for each variant that failed, with its first error. Wrong data is a failure apart.
void AddFailures(const Json& trials, Json& view) {
  std::map<std::pair<std::string, bool>, size_t> indices;
  Json failures = Json::array();
  for (const Json& trial : trials) {
    if (trial.at("error").is_null()) continue;
    const auto [found, is_new] = indices.try_emplace(
        {trial.at("variant").get<std::string>(), trial.at("wrong_data").get<bool>()},
        failures.size());
    if (is_new) {
      failures.push_back(CopyWithout(trial, "measurement"));
      CutText(failures.back().at("error"));
    }
    Json& failure = failures[found->second];
    failure["count"] = failure.value("count", 0) + 1;
  }
  view["failures"] = std::move(failures);
  CutList(view, "failures", kMostListed);
}

// That of the variant's first measured launch, or null.
Json EnvironmentOf(const Json& trials, const Json& variant) {
  for (const Json& trial : trials) {
    if (trial.at("variant") != variant || trial.at("measurement").is_null()) continue;
    Json environment = trial.at("measurement").at("environment");
    for (Json& value : environment) CutText(value);
    return environment;
  }
  return nullptr;
}

Json ViewOfTrials(const Json& document, const Json& baseline, std::string_view stage_shown) {
  Json view = CopyWithout(document, "trials");
  const Json& trials = document.at("trials");
  view["trials_total"] = trials.size();
  view["baseline_environment"] = EnvironmentOf(trials, baseline);
  AddLaunches(trials, stage_shown, view);
  AddFailures(trials, view);
  return view;
}

Json RegressView(const Json& document) {
  Json view = ViewOfTrials(document, document.at("baseline").at("name"), "");
  std::map<std::string, size_t> counts;
  for (const Json& each : document.at("comparisons")) {
    ++counts[each.at("error").is_null() ? each.at("verdict").get<std::string>() : "failed"];
  }
  view["verdict_counts"] = counts;
  // The overall verdict's comparisons must survive the cut.
  if (auto& all = view.at("comparisons").get_ref<Json::array_t&>(); all.size() > kMostComparisons) {
    std::ranges::stable_partition(all, [&](const Json& each) {
      return each.at("verdict") == document.at("verdict") || each.at("ending") == "wrong_data";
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
  return view;
}

Json TuneView(const Json& document) {
  constexpr size_t kMostConfirmations = 4;
  Json view = ViewOfTrials(document, "default", "confirm");
  Json ranking = Json::array();
  Json faults = Json::array();
  for (const Json& standing : document.at("ranking")) {
    Json entry = CopyWithout(standing, "variables");
    if (!entry.at("fault").is_null()) CutText(entry.at("fault").at("message"));
    (entry.at("fault").is_null() ? ranking : faults).push_back(std::move(entry));
  }
  view["ranking"] = std::move(ranking);
  view["faults"] = std::move(faults);
  for (const char* key : {"ranking", "faults", "left_out"}) CutList(view, key, kMostListed);
  for (Json& factor : view.at("space").at("factors")) CutList(factor, "values", kMostListed);
  for (Json& each : view.at("confirmations")) {
    ReduceComparison(each.at("comparison"), kMostConfirmations);
  }
  if (Json& rules = view.at("tuner_rules");
      !rules.is_null() && !rules.at("confirmation").is_null()) {
    ReduceComparison(rules.at("confirmation").at("comparison"), kMostConfirmations);
  }
  return view;
}

Json BenchView(const Json& document) {
  Json view = CopyWithout(document, "rows");
  Json rows = Json::array();
  for (const Json& row : document.at("rows")) {
    rows.push_back(CopyWithout(row, "samples_us"));
    rows.back()["samples"] = row.at("samples_us").size();
  }
  // From all the rows, since the list may be cut.
  Json peak;
  Json quickest;
  for (const Json& row : rows) {
    if (row.at("busbw_gbps") > (peak.is_null() ? Json(0) : peak.at("busbw_gbps"))) peak = row;
    if (quickest.is_null() || row.at("p50_us") < quickest.at("p50_us")) quickest = row;
  }
  view["peak"] = std::move(peak);
  view["quickest"] = std::move(quickest);
  view["rows"] = std::move(rows);
  CutList(view, "rows", kMostTrialRows);
  CutList(view, "wrong_outputs", kMostListed);
  view["environment"] = EnvironmentView(document.at("ranks"));
  view.erase("groups");
  view.erase("ranks");
  return view;
}

}  // namespace

absl::StatusOr<Json> ExperimentView(const Json& document) {
  const Json& name = document.at("document");
  if (name == "regress") return RegressView(document);
  if (name == "tune") return TuneView(document);
  if (name == "bench") return BenchView(document);
  Json view = CopyWithout(document, "command");
  ReduceComparison(view, 1);
  return view;
}

}  // namespace commreplay
