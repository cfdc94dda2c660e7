#ifndef COMMREPLAY_REPLAY_SWEEP_SWEEP_ANALYSIS_H_
#define COMMREPLAY_REPLAY_SWEEP_SWEEP_ANALYSIS_H_

#include <vector>

#include "replay/result/sweep_result.h"
#include "replay/sweep/sweep_job.h"

namespace commreplay {

// A blocking call takes its own duration. Where calls are pipelined or not timed, a burst runs from
// the end of its barrier to the end of its last call. Neither compares the clocks of two ranks.
SweepResult AnalyseSweep(const SweepJob& job, const RunOptions& options,
                         std::vector<RankTimings> timings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SWEEP_SWEEP_ANALYSIS_H_
