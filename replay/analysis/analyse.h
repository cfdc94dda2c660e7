#ifndef COMMREPLAY_REPLAY_ANALYSIS_ANALYSE_H_
#define COMMREPLAY_REPLAY_ANALYSIS_ANALYSE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/figures.h"
#include "replay/analysis/stored_iterations.h"
#include "replay/plan/planner.h"

namespace commreplay {

// Sets what the ranks measured beside the recording. `timings` is by rank, with at least one
// iteration.
Result Analyse(const CheckedJob& job, const JobPlan& plan, const RunOptions& options,
               std::vector<RankTimings> timings);

// The same for iterations that need not fit in memory. An error is one of reading them. Of `plan`,
// it takes only the outline.
absl::StatusOr<Result> AnalyseStored(const CheckedJob& job, const JobPlan& plan,
                                     const RunOptions& options, StoredIterations stored);

// The same for one run in virtual time, whose calls are in the trace's order. It gives only calls,
// classes, ranks, the all-to-all matrices and notes on those.
Result AnalyseVirtualRun(const CheckedJob& job, const RecordedFigures& recorded,
                         std::vector<PassTimings> ranks);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_ANALYSE_H_
