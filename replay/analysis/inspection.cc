#include "replay/analysis/inspection.h"

#include <algorithm>
#include <functional>

#include "replay/analysis/caveats.h"
#include "replay/analysis/traffic.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/deadlock.h"
#include "trace_schema/link/link.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/infer.h"

namespace commreplay {
namespace {

std::vector<LateRank> FindLateRanks(const RecordedFigures& figures) {
  std::map<GlobalRank, LateRank> by_rank;
  for (const std::optional<CallFigures>& call : figures.calls) {
    if (!call || call->mean_wait_us <= 0) continue;
    LateRank& late = by_rank[call->last_to_arrive];
    late = {call->last_to_arrive, late.times_last + 1, late.wait_caused_us + call->mean_wait_us};
  }
  std::vector<LateRank> late_ranks;
  for (const auto& [rank, late] : by_rank) late_ranks.push_back(late);
  std::ranges::stable_sort(late_ranks, std::greater(), &LateRank::wait_caused_us);
  return late_ranks;
}

absl::Status AddTimes(const Workload& workload, const TrimOptions& options,
                      Inspection& inspection) {
  CR_ASSIGN_OR_RETURN(const Workload reconciled, Reconcile(workload, options));
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(reconciled));
  const RecordedFigures figures = MeasureRecording(reconciled, matching);
  inspection.recorded = figures.totals;
  inspection.late_ranks = FindLateRanks(figures);
  AddNotes(inspection.notes, reconciled.notes);
  AddNotes(inspection.notes, figures.notes);
  CR_RETURN_IF_ERROR(OrderWithoutDeadlock(reconciled, matching).status());
  return InferAbsentRanks(reconciled).status();
}

}  // namespace

Inspection Inspect(const Workload& workload, const TrimOptions& options) {
  const absl::StatusOr<Workload> completed = CompleteCalls(workload);
  const Workload& shown = completed.ok() ? *completed : workload;
  Inspection inspection{.world_size = shown.world_size,
                        .absent_ranks = shown.AbsentRanks(),
                        .recorded_on = RecordedSetupOf(shown),
                        .groups = InspectGroups(shown),
                        .sizes = FindSizeBands(shown),
                        .uneven_all_to_all = FindUnevenAllToAlls(shown),
                        .misaligned = FindMisalignedShares(shown),
                        .notes = shown.notes};
  for (const RankTrace& trace : shown.ranks) {
    inspection.ranks.push_back(InspectRank(trace));
    const std::vector<Step>& steps = trace.program->steps;
    if (steps.front().number) inspection.steps = std::max(inspection.steps, std::ssize(steps));
  }
  absl::Status problem = CheckHasCallsAndSizes(shown);
  problem.Update(AddTimes(shown, options, inspection));
  if (!problem.ok()) inspection.problem = Message(problem);
  return inspection;
}

}  // namespace commreplay
