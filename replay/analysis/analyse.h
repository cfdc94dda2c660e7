#ifndef COMMREPLAY_REPLAY_ANALYSIS_ANALYSE_H_
#define COMMREPLAY_REPLAY_ANALYSIS_ANALYSE_H_

#include <vector>

#include "replay/analysis/result.h"
#include "replay/plan/planner.h"

namespace commreplay {

// Sets what the ranks measured beside the recording. `timings` is by rank, with at least one pass.
Result Analyse(const CheckedJob& job, const JobPlan& plan, const RunOptions& options,
               std::vector<RankTimings> timings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_ANALYSE_H_
