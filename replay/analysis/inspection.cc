#include "replay/analysis/inspection.h"

#include <algorithm>
#include <functional>

#include "replay/analysis/caveats.h"
#include "replay/analysis/machines/expected.h"
#include "replay/analysis/run_analysis.h"
#include "replay/analysis/traffic.h"
#include "trace_schema/link/check/checks.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/link/link.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/infer.h"

namespace commreplay {
namespace {

absl::Status AddTimes(const Workload& workload, const TrimOptions& options,
                      const StatedMachine& stated, Inspection& inspection) {
  CR_ASSIGN_OR_RETURN(const Workload reconciled, Reconcile(workload, options));
  CR_ASSIGN_OR_RETURN(const Matching matching, MatchCalls(reconciled));
  const RecordedFigures figures = MeasureRecording(reconciled, matching);
  inspection.recorded = figures.totals;
  LateRanks late_ranks;
  for (const std::optional<CallFigures>& call : figures.calls) {
    if (call) late_ranks.Add(*call);
  }
  inspection.late_ranks = late_ranks.WorstFirst();
  AddNotes(inspection.notes, reconciled.notes);
  AddNotes(inspection.notes, figures.notes);
  CR_RETURN_IF_ERROR(OrderWithoutDeadlock(reconciled, matching).status());
  inspection.analysis = AnalyseRecording(reconciled, matching, figures, inspection.notes, stated);
  return InferAbsentRanks(reconciled).status();
}

// `shown` is `workload` with its calls completed, and may be folded.
std::vector<RankInspection> InspectRanks(const Workload& workload, const Workload& shown) {
  std::vector<RankInspection> held;
  for (const RankTrace& trace : shown.ranks) held.push_back(InspectRank(trace));
  if (held.size() == workload.ranks.size()) return held;
  const std::vector<int32_t>& class_of = shown.folding->class_of_rank;
  std::vector<const RankInspection*> of_class(held.size());
  for (const RankInspection& each : held) of_class[class_of[each.rank.value()]] = &each;
  std::vector<RankInspection> all;
  for (const RankTrace& trace : workload.ranks) {
    all.push_back({.rank = trace.rank,
                   .source = trace.source,
                   .ops = of_class[class_of[trace.rank.value()]]->ops});
  }
  return all;
}

}  // namespace

Inspection Inspect(const Workload& workload, const TrimOptions& options,
                   const StatedMachine& stated) {
  const std::optional<Workload> folded = FoldIfLarge(workload);
  const Workload& held = folded ? *folded : workload;
  const absl::StatusOr<Workload> completed = CompleteCalls(held);
  const Workload& shown = completed.ok() ? *completed : held;
  Inspection inspection{.world_size = shown.world_size,
                        .absent_ranks = shown.AbsentRanks(),
                        .recorded_on = RecordedSetupOf(shown),
                        .groups = InspectGroups(shown),
                        .sizes = FindSizeBands(shown),
                        .uneven_all_to_all = FindUnevenAllToAlls(shown),
                        .misaligned = FindMisalignedShares(shown),
                        .notes = shown.notes,
                        .not_replayed = MostNotReplayed(shown)};
  inspection.ranks = InspectRanks(workload, shown);
  for (const RankTrace& trace : shown.ranks) {
    const std::vector<Step>& steps = trace.program->steps;
    if (steps.front().number) inspection.steps = std::max(inspection.steps, std::ssize(steps));
  }
  if (shown.own_step.basis != Basis::kBounds)
    inspection.own_step_us = ToMicros(shown.own_step.length);
  absl::Status problem = CheckHasCallsAndSizes(shown);
  problem.Update(AddTimes(shown, options, stated, inspection));
  if (!problem.ok()) inspection.problem = Message(problem);
  if ((stated.machine != nullptr || stated.network_gbit) &&
      !(inspection.analysis && inspection.analysis->bandwidth)) {
    AddNote(inspection.notes, NoteCode::kSettingIneffective,
            "--cluster and --network-gbit have no effect here: they need a known GPU, and timed "
            "collectives on it.");
  }
  return inspection;
}

Inspection InspectNcclTests(std::vector<NcclTestsRun> runs, Notes notes,
                            const StatedMachine& stated) {
  Inspection inspection{.notes = std::move(notes), .nccl_tests = std::move(runs)};
  for (NcclTestsRun& run : inspection.nccl_tests) {
    AddExpectations(run, stated, inspection.notes);
    inspection.world_size = std::max(inspection.world_size, run.ranks.value_or(0));
  }
  return inspection;
}

}  // namespace commreplay
