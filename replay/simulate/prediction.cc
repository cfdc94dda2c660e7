#include "replay/simulate/prediction.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/analyse.h"
#include "replay/analysis/caveats.h"
#include "replay/analysis/run_analysis.h"
#include "replay/analysis/statistics.h"
#include "replay/simulate/basis.h"
#include "replay/simulate/simulation.h"
#include "replay/simulate/stragglers.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// Past this, or in a large job, storing each call would cost far more than predicting it.
constexpr int64_t kMostDetailedCalls = 250'000;

bool KeepsDetail(const CheckedJob& job) {
  return !job.workload.folding && !IsLarge(job.workload) &&
         std::ssize(job.matching.matches) <= kMostDetailedCalls;
}

// Another model's costs, with a factor for each group.
class ScaledCosts : public CostModel {
 public:
  // Where scales share a group, the later one holds.
  ScaledCosts(const CheckedJob& job, CostModel& costs, const std::vector<GroupScale>& scales)
      : job_(job), costs_(costs), factors_(scales.empty() ? 0 : job.workload.groups.size(), 1) {
    for (const GroupScale& scale : scales) {
      for (const int32_t group : scale.groups) factors_[group] = scale.factor;
    }
  }

  Cost CostOf(CallRef call) override {
    Cost cost = costs_.CostOf(call);
    if (factors_.empty()) return cost;
    const double factor =
        factors_[job_.workload.ranks[call.rank].MembershipOf(CallAt(job_.workload, call)).group];
    cost.fixed = FromMicros(ToMicros(cost.fixed) * factor);
    for (Nanos& time : cost.on_port) time = FromMicros(ToMicros(time) * factor);
    return cost;
  }
  bool uses_ports() const override { return costs_.uses_ports(); }
  bool LeavesEarly(CallRef call) const override { return costs_.LeavesEarly(call); }
  Notes notes() const override { return costs_.notes(); }

 private:
  const CheckedJob& job_;
  CostModel& costs_;
  std::vector<double> factors_;
};

auto TimesOfCallsIn(const Walk& finished) {
  return [&finished](CallRef call) {
    return std::optional(finished.SpanOfNode(call.rank, finished.NodeOf(call)));
  };
}

// By match.
std::vector<std::optional<CallFigures>> MeasureCalls(const CheckedJob& job, const Walk& finished) {
  std::vector<std::optional<CallFigures>> calls;
  calls.reserve(job.matching.matches.size());
  for (const Match& match : job.matching.matches) {
    const Group& group = job.workload.groups[job.matching.GroupIndexOf(match)];
    calls.push_back(
        MeasureCall(job.workload, job.matching, match, group.fabric, TimesOfCallsIn(finished)));
  }
  return calls;
}

double TotalTransferUs(const CheckedJob& job, std::span<const std::optional<CallFigures>> calls) {
  double total_us = 0;
  for (size_t index = 0; index < calls.size(); ++index) {
    const int32_t group = job.matching.GroupIndexOf(job.matching.matches[index]);
    total_us += WeightOfGroup(job.workload, group) * calls[index]->transfer_us;
  }
  return total_us;
}

std::vector<LateRank> LateRanksOfJob(const MeasuredRun& run) {
  std::map<int32_t, LateRanks> by_group;
  for (size_t index = 0; index < run.calls.size(); ++index) {
    by_group[run.matching.GroupIndexOf(run.matching.matches[index])].Add(*run.calls[index]);
  }
  LateRanks all;
  for (const auto& [group, late_ranks] : by_group) {
    for (const LateRank& late : late_ranks.WorstFirst()) {
      for (const GlobalRank rank : CounterpartsOf(run.workload, group, late.rank)) {
        all.Add({rank, late.times_last, late.wait_caused_us});
      }
    }
  }
  return all.WorstFirst();
}

void AddCalls(const CheckedJob& job, const Walk& finished, Prediction& prediction) {
  MeasuredRun run(job.workload, job.matching);
  run.calls = MeasureCalls(job, finished);
  std::vector<GroupPrediction>& groups = prediction.groups;
  for (size_t index = 0; index < run.calls.size(); ++index) {
    GroupPrediction& group = groups[run.matching.GroupIndexOf(job.matching.matches[index])];
    ++group.calls;
    group.transfer_us += run.calls[index]->transfer_us;
  }
  CopyToAlikeGroups(job.workload, [&](int32_t from, int32_t to) {
    groups[to].calls = groups[from].calls;
    groups[to].transfer_us = groups[from].transfer_us;
    groups[to].exposure = groups[from].exposure;
  });
  prediction.predicted.transfer_us = TotalTransferUs(job, run.calls);
  prediction.late_ranks = LateRanksOfJob(run);
  const auto time_of = TimesOfCallsIn(finished);
  const auto steps_of = [&](int32_t rank) { return finished.SpansOfSteps(rank); };
  const RunTimes times{finished, time_of, steps_of};
  const bool has_parts = prediction.predicted.step_us && job.workload.IsTimed();
  prediction.analysis.replayed =
      RunAnalysis{BreakDownStep(run, prediction.step_average, has_parts ? &times : nullptr)};
}

void AddNetworkRange(const CheckedJob& job, const JobBasis& basis, const CostModel& costs,
                     Prediction& prediction) {
  for (const End end : {End::kLow, End::kHigh}) {
    const std::unique_ptr<CostModel> at_end = costs.WithNetworkAt(/*best=*/end == End::kLow);
    if (!at_end || !prediction.predicted.step_us) return;
    ScaledCosts scaled(job, *at_end, prediction.group_scales);
    const Walk finished = Simulate(job, scaled, prediction.transfer_scale, basis.HostCutAt(end));
    NetworkRange& range =
        end == End::kLow ? prediction.network_range.emplace() : *prediction.network_range;
    const auto bound = end == End::kLow ? &Bounds::low : &Bounds::high;
    range.transfer_us.*bound = TotalTransferUs(job, MeasureCalls(job, finished));
    range.step_us.*bound = StepsOf(job.workload, finished).Overall(prediction.step_average);
  }
}

// With the number that the call has in the result's list of calls, in place of its rank's own.
std::string DescribeInJob(const Workload& workload, CallRef call, int32_t number) {
  const RankTrace& trace = workload.ranks[call.rank];
  std::string text = DescribeCall(workload, trace, call.call);
  if (!CallAt(workload, call).sequence) {
    text.resize(text.rfind(", " + DescribePlace(trace, call.call)));
  }
  return fmt::format("{}, call {}", text, number);
}

void AddCriticalPath(const CheckedJob& job, const Walk& finished, Prediction& prediction) {
  const std::vector<int32_t> places = PlacesInOrder(job.order);
  const bool has_places = KeepsDetail(job);
  for (const PathSegment& segment : FindCriticalPath(job, finished)) {
    PathStretch& stretch = prediction.critical_path.emplace_back(PathStretch{segment});
    if (segment.call == kNoIndex) continue;
    const CallRef call{job.workload.IndexOf(segment.rank), segment.call};
    const RankTrace& trace = job.workload.ranks[call.rank];
    stretch.call = has_places
                       ? DescribeInJob(job.workload, call, places[job.matching.MatchIndexOf(call)])
                       : DescribeCall(job.workload, trace, call.call);
    prediction.groups[trace.MembershipOf(trace.calls()[segment.call]).group].on_critical_path_us +=
        ToMicros(segment.span.duration());
  }
}

// All but the predicted step at the high end, whose walk gives the details too. Returns the step
// that headroom is a part of, unless that is the predicted one.
Bounds AddOtherSteps(const Workload& workload, const JobBasis& basis, CostModel& costs,
                     CostModel& unscaled, Prediction& prediction) {
  const double scale = prediction.transfer_scale;
  prediction.free_communication_step_us = basis.StepsUs(costs, 0);
  if (basis.HostCutAt(End::kLow) != basis.HostCutAt(End::kHigh)) {
    prediction.predicted_step_us.low = basis.StepUs(costs, scale, basis.HostCutAt(End::kLow));
  }
  // Calls that were never recorded, or have been changed since, have only the modelled network.
  const bool is_recorded = prediction.all_calls_recorded || !IsTransformed(workload);
  if (basis.step_us().high && is_recorded) return basis.step_us();
  const bool is_scaled = scale != 1 || !prediction.group_scales.empty();
  return is_scaled ? basis.StepsUs(unscaled, 1) : Bounds();
}

void AddHeadline(double step_us, Prediction& prediction) {
  prediction.predicted.step_us = step_us;
  prediction.predicted_step_us = {
      std::min(prediction.predicted_step_us.low.value_or(step_us), step_us), step_us};
  prediction.free_step_us = *prediction.free_communication_step_us.high;
}

void AddHeadroom(const Workload& workload, Bounds whole_us, Prediction& prediction) {
  const Bounds& free_us = prediction.free_communication_step_us;
  Bounds& job_us = prediction.job.step_us;
  if (!whole_us.high) whole_us = prediction.predicted_step_us;
  // A generated job has no other step of its own.
  if (!job_us.high && !prediction.recorded.value_or(Totals()).step_us) job_us = whole_us;
  prediction.job_headroom = FractionSaved(free_us, whole_us);

  constexpr std::string_view kSequel = "A figure that stands alone is for the high end.";
  if (job_us.differ()) {
    AddNote(prediction.notes, HostLimitsRecording(workload, "this recording", job_us, kSequel));
  } else if (prediction.predicted_step_us.differ() && !prediction.job.is_known()) {
    AddNote(prediction.notes, HostLimitsRecording(workload, "the job on the predicted network",
                                                  prediction.predicted_step_us, kSequel));
  }
}

void AddDetail(const CheckedJob& job, const RecordedFigures& recorded, const Walk& finished,
               Prediction& prediction) {
  const Workload& workload = job.workload;
  if (!KeepsDetail(job)) {
    AddNote(
        prediction.notes, NoteCode::kPredictionWithoutCalls,
        fmt::format("The result has no single calls and no timeline, which are kept up to {} "
                    "ranks, {} calls, and {} summed over their members. This job has {}, {} "
                    "and {}; {} makes it smaller.",
                    kMostDetailedRanks, kMostDetailedCalls, kMostDetailedMemberCalls,
                    workload.world_size, prediction.matched_calls, workload.CallCount(),
                    workload.world_size > kMostDetailedRanks ? "--ranks" : "--steps or --ranks"));
    return;
  }
  std::vector<PassTimings> ranks(workload.ranks.size());
  for (int32_t rank = 0; rank < std::ssize(ranks); ++rank) {
    for (int32_t call = 0; call < std::ssize(workload.ranks[rank].calls()); ++call) {
      ranks[rank].calls.push_back(finished.SpanOfNode(rank, finished.NodeOf({rank, call})));
    }
    ranks[rank].steps = finished.SpansOfSteps(rank);
  }
  Result& detail = prediction.detail.emplace(AnalyseVirtualRun(job, recorded, std::move(ranks)));
  detail.groups = prediction.Groups();
  std::vector<int32_t> place_of_group(workload.groups.size(), kNoIndex);
  for (int32_t place = 0; place < std::ssize(prediction.groups); ++place) {
    place_of_group[prediction.groups[place].index] = place;
  }
  const auto renumber = [&](int32_t& group) { group = place_of_group[group]; };
  for (CallResult& call : detail.calls) renumber(call.call_class.group);
  for (ClassResult& row : detail.classes) renumber(row.call_class.group);
  for (AllToAllMatrix& matrix : detail.all_to_all) renumber(matrix.group);
  AddNotes(prediction.notes, detail.notes);
}

// All that comes from the walk at the high end.
void AddHighEnd(const CheckedJob& job, const RecordedFigures& recorded, const JobBasis& basis,
                CostModel& costs, Prediction& prediction) {
  const Workload& workload = job.workload;
  const Walk finished =
      Simulate(job, costs, prediction.transfer_scale, basis.HostCutAt(End::kHigh));
  const StepLengths steps = StepsOf(workload, finished);
  prediction.predicted_steps = steps.Means();
  if (!basis.misses_recording()) AddHeadline(*steps.Overall(recorded.step_average), prediction);
  const std::vector<Exposure> exposures = MeasureExposure(workload, finished);
  for (int32_t index = 0; index < std::ssize(exposures); ++index) {
    prediction.groups.push_back(
        {.group = workload.groups[index], .index = index, .exposure = exposures[index]});
  }
  AddCalls(job, finished, prediction);
  AddCriticalPath(job, finished, prediction);
  std::erase_if(prediction.groups, [](const GroupPrediction& group) { return group.calls == 0; });
  std::ranges::stable_sort(prediction.groups, std::greater(),
                           [](const GroupPrediction& group) { return group.exposure.exposed_us; });
  AddDetail(job, recorded, finished, prediction);
}

}  // namespace

Prediction Predict(const CheckedJob& job, const RecordedFigures& recorded, CostModel& costs,
                   double transfer_scale, const std::vector<GroupScale>& group_scales) {
  const Workload& workload = job.workload;
  ScaledCosts scaled(job, costs, group_scales);
  Prediction prediction{.world_size = workload.world_size,
                        .matched_calls = MatchesOfJob(workload, job.matching),
                        .transfer_scale = transfer_scale,
                        .recorded = recorded.totals,
                        .all_calls_recorded = std::ranges::all_of(
                            recorded.calls, &std::optional<CallFigures>::has_value),
                        .recorded_steps = recorded.steps,
                        .step_average = recorded.step_average,
                        .not_replayed = MostNotReplayed(workload),
                        .group_scales = group_scales};
  const JobBasis basis(job, recorded);
  prediction.job = JobStepOf(basis.own_step());
  if (recorded.totals) {
    prediction.analysis.recorded =
        AnalyseRecording(workload, job.matching, recorded, prediction.notes);
  }
  // One walk at a time, since each is as large as the job.
  const Bounds whole_us = basis.misses_recording()
                              ? Bounds()
                              : AddOtherSteps(workload, basis, scaled, costs, prediction);
  AddHighEnd(job, recorded, basis, scaled, prediction);
  if (!basis.misses_recording() && workload.IsTimed()) AddHeadroom(workload, whole_us, prediction);
  prediction.stragglers = PriceStragglers(job, basis, scaled, prediction, prediction.notes);
  AddNetworkRange(job, basis, costs, prediction);

  AddNotes(prediction.notes, basis.notes());
  AddNotes(prediction.notes, costs.notes());
  if (!workload.IsTimed()) {
    AddNote(prediction.notes, NoteCode::kComputeUntimed,
            "The trace lacks the times of compute, so the predicted step is communication alone.");
  }
  AddNotes(prediction.notes, workload.notes);
  AddNotes(prediction.notes, recorded.notes);
  return prediction;
}

}  // namespace commreplay
