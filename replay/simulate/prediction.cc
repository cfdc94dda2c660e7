#include "replay/simulate/prediction.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/analyse.h"
#include "replay/analysis/statistics.h"
#include "replay/simulate/measured_costs.h"
#include "replay/simulate/simulation.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// Past these, storing each call would cost far more than predicting it.
constexpr int32_t kMostDetailedRanks = 4096;
constexpr int64_t kMostDetailedCalls = 250'000;
constexpr int64_t kMostDetailedMemberCalls = 1'500'000;

StepLengths StepsOf(const Workload& workload, const Walk& finished) {
  StepLengths lengths;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    lengths.AddRank(workload.ranks[rank].program->steps, finished.SpansOfSteps(rank));
  }
  return lengths;
}

void AddCalls(const CheckedJob& job, const Walk& finished, Prediction& prediction) {
  const auto time_of = [&](CallRef call) {
    return std::optional(finished.SpanOfNode(call.rank, finished.NodeOf(call)));
  };
  LateRanks late_ranks;
  double total_us = 0;
  for (const Match& match : job.matching.matches) {
    GroupPrediction& group =
        prediction.groups[job.matching.communicators[match.communicator].group];
    const CallFigures figures =
        *MeasureCall(job.workload, job.matching, match, group.group.fabric, time_of);
    ++group.calls;
    group.transfer_us += figures.transfer_us;
    total_us += figures.transfer_us;
    late_ranks.Add(figures);
  }
  prediction.predicted.transfer_us = total_us;
  prediction.late_ranks = late_ranks.WorstFirst();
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
  for (const PathSegment& segment : FindCriticalPath(job, finished)) {
    PathStretch& stretch = prediction.critical_path.emplace_back(PathStretch{segment});
    if (segment.call == kNoIndex) continue;
    const RankTrace& trace = job.workload.ranks[segment.rank.value()];
    const CallRef call{segment.rank.value(), segment.call};
    stretch.call = DescribeInJob(job.workload, call, places[job.matching.MatchIndexOf(call)]);
    prediction.groups[trace.MembershipOf(trace.calls()[segment.call]).group].on_critical_path_us +=
        ToMicros(segment.span.duration());
  }
}

// On the recorded transfer times, the model should give the recorded step.
void NoteMisfit(const CheckedJob& job, const RecordedFigures& recorded, Prediction& prediction) {
  constexpr double kTolerance = 0.05;
  const bool is_transformed =
      std::ranges::count(job.workload.notes, "transformed", &Note::kind) > 0;
  // Calls that a transform has changed have no times, and the recorded step is another job's.
  if (!job.workload.IsTimed() || !recorded.totals || !recorded.totals->step_us ||
      (is_transformed && !prediction.all_calls_recorded)) {
    return;
  }
  const absl::StatusOr<std::unique_ptr<CostModel>> costs = RecordedCosts(job, recorded);
  if (!costs.ok()) return;
  const std::optional<double> ratio =
      Ratio(StepsOf(job.workload, Simulate(job, **costs, 1)).Typical(), recorded.totals->step_us);
  if (!ratio || std::abs(*ratio - 1) <= kTolerance) return;
  AddNote(prediction.notes, NoteCode::kModelMissesRecording,
          fmt::format("On the recorded transfer times, the model's step is {:.0f}% {} than the "
                      "recorded one: {}the members of its calls end far apart, or the graph misses "
                      "a wait. The prediction, and the bound on what tuning can win, are no better "
                      "than that.",
                      100 * std::abs(*ratio - 1), *ratio < 1 ? "shorter" : "longer",
                      is_transformed ? "a transform has changed the job, " : ""));
}

void AddDetail(const CheckedJob& job, const RecordedFigures& recorded, const Walk& finished,
               Prediction& prediction) {
  const Workload& workload = job.workload;
  if (workload.world_size > kMostDetailedRanks || prediction.matched_calls > kMostDetailedCalls ||
      workload.CallCount() > kMostDetailedMemberCalls) {
    AddNote(prediction.notes, NoteCode::kPredictionWithoutCalls,
            fmt::format("The result has no single calls and no timeline, which are kept up to {} "
                        "ranks, {} calls, and {} summed over their members. This job has {}, {} "
                        "and {}; --steps or --ranks makes it smaller.",
                        kMostDetailedRanks, kMostDetailedCalls, kMostDetailedMemberCalls,
                        workload.world_size, prediction.matched_calls, workload.CallCount()));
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

}  // namespace

Prediction Predict(const CheckedJob& job, const RecordedFigures& recorded, CostModel& costs,
                   double transfer_scale) {
  const Workload& workload = job.workload;
  Prediction prediction{.world_size = workload.world_size,
                        .matched_calls = std::ssize(job.matching.matches),
                        .transfer_scale = transfer_scale,
                        .recorded = recorded.totals,
                        .all_calls_recorded = std::ranges::all_of(
                            recorded.calls, &std::optional<CallFigures>::has_value),
                        .recorded_steps = recorded.steps};
  // One walk at a time, since each is as large as the job.
  NoteMisfit(job, recorded, prediction);
  prediction.free_step_us = *StepsOf(workload, SimulateFreeCommunication(job, costs)).Typical();
  const Walk finished = Simulate(job, costs, transfer_scale);

  const StepLengths steps = StepsOf(workload, finished);
  prediction.predicted.step_us = steps.Typical();
  prediction.predicted_steps = steps.Means();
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

  AddNotes(prediction.notes, costs.notes());
  if (!workload.IsTimed()) {
    AddNote(prediction.notes, NoteCode::kComputeUntimed,
            "The trace lacks the times of compute, so the predicted step is communication alone.");
  }
  AddNotes(prediction.notes, workload.notes);
  AddNotes(prediction.notes, recorded.notes);
  AddDetail(job, recorded, finished, prediction);
  return prediction;
}

}  // namespace commreplay
