#include "replay/report/html/run_view.h"

#include <algorithm>
#include <map>

#include "replay/report/html/view_parts.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostRunRows = 200;
constexpr size_t kMostLateRanks = 16;
constexpr size_t kLongestLine = 400;

Json Numbers(const Json& object, std::initializer_list<const char*> keys) {
  Json numbers = Json::object();
  for (const char* key : keys) numbers[key] = NumberOrNull(Optional(object, key));
  return numbers;
}

// The first entries of a list, and how many it has.
Json FirstRows(const Json& list, absl::FunctionRef<Json(size_t)> row) {
  Json rows = Json::array();
  while (rows.size() < std::min(Items(list).size(), kMostRunRows)) rows.push_back(row(rows.size()));
  return {{"total", list.size()}, {"rows", std::move(rows)}};
}

Json StepsView(const Json& steps, const StoredRun& run) {
  return FirstRows(steps, [&](size_t index) {
    Json row = Numbers(steps[index], {"step", "recorded_us"});
    row["replayed_us"] = steps[index].at(run.replayed_key + "_us").get<double>();
    if (const Json& list = Optional(steps[index], "samples_us"); list.size() > 1) {
      const auto [low, high] = std::ranges::minmax(list.get<std::vector<double>>());
      row["range_us"] = {low, high};
    }
    return row;
  });
}

std::vector<LateRank> LateRanksOf(const Json& document, const StoredRun& run, Side side) {
  LateRanks tally;
  for (const StoredRow& call : run.calls) {
    if (call.figures[side]) tally.Add(call.figures[side]->call);
  }
  std::vector<LateRank> late = tally.WorstFirst();
  // A prediction too large to keep its calls still has these.
  if (side == kReplayed && run.calls.empty()) {
    for (const Json& entry : Items(Optional(document, "late_ranks"))) {
      late.push_back({GlobalRank(entry.at("rank").get<int32_t>()),
                      entry.at("times_last").get<int64_t>(),
                      entry.at("wait_caused_us").get<double>()});
    }
  }
  late.resize(std::min(late.size(), kMostLateRanks));
  return late;
}

// The worst of either run, in turn.
std::vector<GlobalRank> WorstOfBoth(const BySide<std::vector<LateRank>>& late) {
  std::vector<GlobalRank> ranks;
  for (size_t place = 0; place < kMostLateRanks; ++place) {
    for (const std::vector<LateRank>& side : late) {
      if (place < side.size()) ranks.push_back(side[place].rank);
    }
  }
  return ranks;
}

Json CriticalPathView(const Json::array_t& path) {
  const auto duration = [&](size_t index) { return path[index].at("duration_us").get<double>(); };
  std::map<std::string, double> totals_us;
  for (size_t index = 0; index < path.size(); ++index) {
    totals_us[Clipped(path[index].at("work"), kLongestLine)] += duration(index);
  }
  const auto stretch = [&](size_t index) {
    Json row = Numbers(path[index], {"rank", "start_us", "duration_us"});
    row["work"] = Clipped(path[index].at("work"), kLongestLine);
    const Json& call = path[index].at("call");
    row["call"] = call.is_null() ? Json() : Json(Clipped(call, kLongestLine));
    return row;
  };
  return {{"totals_us", totals_us},
          {"total", path.size()},
          {"rows", ListOf(Heaviest(path.size(), kMostRunRows, duration), stretch)}};
}

void AddPrediction(const Json& document, const StoredRun& run, Json& view) {
  view["free_step_us"] = NumberOrNull(document.at("summary").at("free_communication_step_us"));
  view["critical_path"] = CriticalPathView(Items(document.at("critical_path")));
  const Json& groups = document.at("groups");
  view["groups"] = FirstRows(groups, [&](size_t index) {
    Json row = Numbers(groups[index], {"calls", "transfer_us", "in_flight_us", "exposed_us",
                                       "on_critical_path_us"});
    row["group"] = run.groups[index].label;
    row["description"] = run.groups[index].description;
    row["ranks"] = FormatRankList(run.groups[index].members);
    return row;
  });
}

void AddReplay(const Json& document, const StoredRun& run, Json& view) {
  const Json& summary = document.at("summary");
  const Json& verified = summary.at("verified");
  const Json& wrong = document.at("wrong_outputs");
  view["verified"] = verified.is_null() ? Json() : Json(verified.get<bool>());
  view["wrong_outputs"] =
      FirstRows(wrong, [&](size_t index) { return Json(Clipped(wrong[index], kLongestLine)); });
  view["transfer_ratio"] = NumberOrNull(summary.at("transfer_ratio"));
  view["iterations"] = document.at("iterations").size();
  view["shown_iteration"] = run.iteration;
  view["environment"] = EnvironmentView(run.environments);
  for (const char* key : {"hosts", "devices", "library_versions"}) {
    view["recorded_on"][key] = ListOf(Items(document.at("recorded_on").at(key)),
                                      [](const Json& name) { return Clipped(name, kLongestLine); });
  }
}

}  // namespace

absl::StatusOr<Json> RunView(const Json& document, const UnparsedLists& lists) {
  CR_ASSIGN_OR_RETURN(const StoredRun run, ReadStoredRun(document, lists));
  const Json& summary = document.at("summary");
  const BySide<std::vector<LateRank>> late = {LateRanksOf(document, run, kRecorded),
                                              LateRanksOf(document, run, kReplayed)};
  Json view = ForBothSides([&](Side side) {
    return Numbers(summary.at(side == kRecorded ? "recorded" : run.replayed_key),
                   {"transfer_us", "step_us"});
  });
  view["world_size"] = document.at("world_size").get<int64_t>();
  view["matched_ops"] = summary.at("matched_ops").get<int64_t>();
  view["settings"] = document.at("settings").get_ref<const Json::object_t&>();
  view["steps"] = StepsView(document.at("steps"), run);
  view["timeline"] = TimelineView(run, WorstOfBoth(late));
  view["calls"] = CallsView(run);
  view["classes"] = ClassesView(run);
  view["scatter"] = ScatterView(run);
  view["bandwidth"] = BandwidthView(run);
  view["waits"] = ForBothSides([&](Side side) { return WaitsView(run, side); });
  view["late_ranks"] = ForBothSides([&](Side side) { return ToJson(late[side]); });
  view["all_to_all"] = AllToAllView(Optional(document, "all_to_all"), run);
  if (document.at("document") == "predict") {
    AddPrediction(document, run, view);
  } else {
    AddReplay(document, run, view);
  }
  return view;
}

}  // namespace commreplay
