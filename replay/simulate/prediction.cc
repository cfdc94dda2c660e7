#include "replay/simulate/prediction.h"

#include <algorithm>
#include <functional>

#include "replay/simulate/simulation.h"

namespace commreplay {
namespace {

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
    GroupPrediction& group = prediction.groups[job.matching.channels[match.channel].group];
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

void AddCriticalPath(const CheckedJob& job, const Walk& finished, Prediction& prediction) {
  for (const PathSegment& segment : FindCriticalPath(job, finished)) {
    PathStretch& stretch = prediction.critical_path.emplace_back(PathStretch{segment});
    if (segment.call == kNoIndex) continue;
    const RankTrace& trace = job.workload.ranks[segment.rank.value()];
    stretch.call = DescribeCall(job.workload, trace, segment.call);
    prediction.groups[trace.MembershipOf(trace.calls()[segment.call]).group].on_critical_path_us +=
        ToMicros(segment.span.duration());
  }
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
  prediction.free_step_us = *StepsOf(workload, SimulateFreeCommunication(job, costs)).Typical();
  const Walk finished = Simulate(job, costs, transfer_scale);

  const StepLengths steps = StepsOf(workload, finished);
  prediction.predicted.step_us = steps.Typical();
  prediction.predicted_steps = steps.Means();
  const std::vector<Exposure> exposures = MeasureExposure(workload, finished);
  for (size_t index = 0; index < exposures.size(); ++index) {
    prediction.groups.push_back({.group = workload.groups[index], .exposure = exposures[index]});
  }
  AddCalls(job, finished, prediction);
  AddCriticalPath(job, finished, prediction);
  std::erase_if(prediction.groups, [](const GroupPrediction& group) { return group.calls == 0; });
  std::ranges::stable_sort(prediction.groups, std::greater(),
                           [](const GroupPrediction& group) { return group.exposure.exposed_us; });

  prediction.notes = costs.notes();
  if (!workload.IsTimed()) {
    AddNote(prediction.notes, note_kind::kTiming,
            "The trace lacks the times of compute, so the predicted step is communication alone.");
  }
  AddNotes(prediction.notes, workload.notes);
  AddNotes(prediction.notes, recorded.notes);
  return prediction;
}

}  // namespace commreplay
