#include "replay/report/html/run_view.h"

#include <algorithm>
#include <map>

#include "replay/report/html/analysis_view.h"
#include "replay/report/html/pages.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kMostRunRows = 200;
constexpr size_t kMostLateRanks = 16;
constexpr size_t kLongestLine = 400;
constexpr size_t kMostCellsOfSide = 64;
constexpr size_t kMostAllToAllCells = 8 * kMostCellsOfSide * kMostCellsOfSide;
constexpr size_t kMostAllToAlls = 128;

Json StepsView(const std::vector<StepResult>& steps, const StepAverage& average,
               const JobStep& job) {
  Json view = FirstRows(steps.size(), kMostRunRows, [&](size_t index) {
    const StepResult& step = steps[index];
    Json row = {{"step", OrNull(step.number)},
                {"recorded_us", OrNull(step.recorded_us)},
                {"replayed_us", step.replayed_us},
                // The job's own step is known only on average.
                {"ratio", job.is_known() ? Json() : OrNull(step.ratio())}};
    if (step.samples_us.size() > 1) {
      const auto [low, high] = std::ranges::minmax(step.samples_us);
      row["range_us"] = {low, high};
    }
    return row;
  });
  view["average"] = average.Describe(steps.size());
  view["left_out"] = average.left_out;
  return view;
}

// `low` is null where the two ends are shown as one.
Json BoundsView(const Bounds& time_us) {
  return {{"low", time_us.differ() ? Json(*time_us.low) : Json()}, {"high", OrNull(time_us.high)}};
}

Json JobView(const JobStep& job) {
  return {{"basis", Name(job.basis)},
          {"as_stated", job.is_as_stated()},
          {"step_us", BoundsView(job.step_us)}};
}

// The worst of either run, in turn.
std::vector<GlobalRank> WorstOfBoth(const BySide<std::vector<LateRank>>& late) {
  std::vector<GlobalRank> ranks;
  for (size_t place = 0; place < kMostLateRanks; ++place) {
    for (const RunSide side : kSides) {
      if (place < late[side].size()) ranks.push_back(late[side][place].rank);
    }
  }
  return ranks;
}

// The first and last of `count` ranks in each row of a matrix.
Json BlocksView(size_t count, size_t block, absl::FunctionRef<size_t(size_t)> rank) {
  Json blocks = Json::array();
  for (size_t first = 0; first < count; first += block) {
    blocks.push_back({rank(first), rank(std::min(first + block, count) - 1)});
  }
  return blocks;
}

// Null without times.
Json WaitsView(const ShownRun& run, RunSide side) {
  const std::vector<RankTimeline>& ranks = run.timeline.ranks[side];
  const auto is_untimed = [](const RankTimeline& rank) { return rank.calls.empty(); };
  if (ranks.size() < 2 || std::ranges::all_of(ranks, is_untimed)) return nullptr;
  // It takes all ranks to tell which came last.
  if (!run.result.sampled_ranks.empty()) return nullptr;
  const size_t block = (ranks.size() + kMostCellsOfSide - 1) / kMostCellsOfSide;
  return {{"block", block},
          {"ranks", BlocksView(ranks.size(), block, [](size_t rank) { return rank; })},
          {"cells", ViewOf(WaitsBetweenRanks(ranks, run.result.calls.size(), block))}};
}

Json AllToAllView(const ShownRun& run) {
  Json shown = Json::array();
  size_t cells = 0;
  for (const AllToAllMatrix& matrix : run.result.all_to_all) {
    cells += matrix.bytes.size() * matrix.bytes.size();
    if (cells > kMostAllToAllCells || shown.size() == kMostAllToAlls) break;
    const Group& group = run.result.groups[matrix.group];
    const auto rank = [&](size_t member) -> size_t { return group.members[member].value(); };
    shown.push_back({{"group", run.group_labels[matrix.group]},
                     {"description", Clipped(group.description, kLongestName)},
                     {"calls", matrix.calls},
                     {"block", matrix.block},
                     {"ranks", BlocksView(group.members.size(), matrix.block, rank)},
                     {"cells", matrix.bytes}});
  }
  return {{"total", run.result.all_to_all.size()}, {"matrices", std::move(shown)}};
}

Json CriticalPathView(const Prediction& prediction) {
  const std::vector<PathStretch>& path = prediction.critical_path;
  Json totals_us = Json::object();
  for (const auto& [work, time_us] : prediction.CriticalPathTotalsUs()) {
    totals_us[std::string(Name(work))] = time_us;
  }
  const auto duration = [&](size_t index) { return ToMicros(path[index].segment.span.duration()); };
  const auto stretch = [&](size_t index) {
    return ViewOf(PathStretch{path[index].segment, Clipped(path[index].call, kLongestLine)});
  };
  return {{"totals_us", std::move(totals_us)},
          {"total", path.size()},
          {"rows", ListOf(Heaviest(path.size(), kMostRunRows, duration), stretch)}};
}

Json GroupsView(const Prediction& prediction, const ShownRun& run) {
  return FirstRows(prediction.groups.size(), kMostRunRows, [&](size_t index) {
    const Group& group = prediction.groups[index].group;
    Json row = ViewOf(prediction.groups[index]);
    row.erase("name");
    row["group"] = run.group_labels[index];
    row["description"] = Clipped(group.description, kLongestName);
    row["ranks"] = FormatRankList(group.members);
    return row;
  });
}

Json StragglersView(const std::vector<StragglerPrice>& prices) {
  return ListOf(prices, [](const StragglerPrice& price) {
    Json row = ViewOf(price);
    row["ranks"] = FormatRankList(price.ranks) + (price.ranks.size() > 1 ? " together" : "");
    row["host"] = Clipped(price.host, kLongestName);
    row["step_us"] = BoundsView(price.step_us);
    return row;
  });
}

Json EvidenceView(const ShownRun& run, const RunAnalyses& analyses,
                  std::vector<LateRank> late_when_replayed) {
  BySide<std::vector<LateRank>> late = {
      {LateRanksOf(run.result, RunSide::kRecorded), std::move(late_when_replayed)}};
  for (std::vector<LateRank>& ranks : late.values) {
    ranks.resize(std::min(ranks.size(), kMostLateRanks));
  }
  return {{"analysis", ForBothSides([&](RunSide side) { return AnalysisView(analyses[side]); })},
          {"timeline", TimelineView(run, WorstOfBoth(late))},
          {"calls", CallsView(run)},
          {"classes", ClassesView(run)},
          {"scatter", ScatterView(run)},
          {"bandwidth", BandwidthView(run)},
          {"waits", ForBothSides([&](RunSide side) { return WaitsView(run, side); })},
          {"late_ranks", ForBothSides([&](RunSide side) { return ViewOf(late[side]); })},
          {"all_to_all", AllToAllView(run)}};
}

Json SeriesView(const ShownRun& run, const StepSeries& series) {
  const std::vector<CallResult>& calls = run.result.calls;
  Json view =
      ViewOf(series, [&](Codec& json, StepSeries& each) { MapSeries(json, each, calls.size()); });
  view["stall_factor"] = kStallFactor;
  for (Json& slow : view["slowest"]) {
    Json& delayed = slow["delayed"];
    if (delayed.is_null()) continue;
    const CallClass& call = calls[delayed["call"].get<size_t>()].call_class;
    delayed["kind"] = Name(call.kind);
    delayed["group"] = run.group_labels[call.group];
  }
  return view;
}

}  // namespace

ShownRun::ShownRun(const Result& shown) : result(shown), timeline(TimelineOf(shown)) {
  std::map<std::string, int> uses;
  for (const Group& group : result.groups) ++uses[Clipped(group.name, kLongestName)];
  for (const Group& group : result.groups) {
    std::string& label = group_labels.emplace_back(Clipped(group.name, kLongestName));
    if (uses[label] > 1) label += fmt::format("@{}", group.members.front());
  }
}

std::string PageOf(const Result& result) {
  const ShownRun run(result);
  Json view = EvidenceView(run, result.analysis, LateRanksOf(result, RunSide::kReplayed));
  view["recorded"] = ViewOf(result.recorded.value_or(Totals()));
  view["replayed"] = ViewOf(result.replayed);
  view["world_size"] = result.ranks.size();
  view["matched_ops"] = result.calls.size();
  view["settings"] = {{"pace", Name(result.pace)}};
  view["settings"].update(ViewOf(result.options));
  view["steps"] = StepsView(result.steps, result.step_average, result.job);
  view["job"] = JobView(result.job);
  view["step_us"] =
      BoundsView({.high = HasHeadlineStep(result) ? result.replayed.step_us : std::nullopt});
  view["verified"] = OrNull(result.verified);
  view["wrong_outputs"] = WrongOutputsView(result.wrong_outputs);
  view["transfer_ratio"] = OrNull(result.transfer_ratio);
  view["iterations"] = result.TimedIterations();
  view["sampled_iterations"] = result.sampled_iterations.size();
  view["shown_iteration"] = result.NumberOfIteration(run.timeline.iteration) - 1;
  view["series"] = result.series ? SeriesView(run, *result.series) : Json();
  view["environment"] = EnvironmentView(EnvironmentsOf(result.ranks), result.communicators);
  view["recorded_on"] = ViewOf(result.recorded_on);
  for (Json& names : view["recorded_on"]) {
    for (Json& name : names) name = Clipped(name.get<std::string>(), kLongestLine);
  }
  return MakePage(Result::kDocument, result.provenance, result.notes, std::move(view));
}

std::string PageOf(const Prediction& prediction) {
  const Result without_calls{.groups = prediction.Groups()};
  const ShownRun run(prediction.detail ? *prediction.detail : without_calls);
  Json view = EvidenceView(run, prediction.analysis, prediction.late_ranks);
  view["recorded"] = ViewOf(prediction.recorded.value_or(Totals()));
  view["replayed"] = ViewOf(prediction.predicted);
  view["world_size"] = prediction.world_size;
  view["matched_ops"] = prediction.matched_calls;
  view["scales"] = Clipped(prediction.DescribeScales(), kLongestLine);
  view["stragglers"] = StragglersView(prediction.stragglers);
  view["network_step_us"] =
      prediction.network_range ? BoundsView(prediction.network_range->step_us) : Json();
  view["steps"] = StepsView(prediction.Steps(), prediction.step_average, prediction.job);
  view["job"] = JobView(prediction.job);
  view["step_us"] = BoundsView(prediction.predicted_step_us);
  view["free_step_us"] = BoundsView(prediction.free_communication_step_us);
  view["network_of_headroom"] = prediction.NetworkOfHeadroom();
  view["headroom"] = ViewOf(prediction.job_headroom);
  view["critical_path"] = CriticalPathView(prediction);
  view["groups"] = GroupsView(prediction, run);
  return MakePage(Prediction::kDocument, prediction.provenance, prediction.notes, std::move(view));
}

}  // namespace commreplay
