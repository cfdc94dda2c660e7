#ifndef COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/launch/launch_options.h"
#include "replay/plan/rank_plans.h"
#include "trace_schema/link/load.h"

namespace commreplay {

// Starts a rank for each plan, and returns the timings by rank. What the ranks print goes to
// standard error. SIGINT, SIGTERM and SIGHUP end the ranks, and are then raised again.
absl::StatusOr<std::vector<RankTimings>> LaunchAndRun(const std::vector<RankPlan>& plans,
                                                      const RunOptions& run,
                                                      const LaunchOptions& launch);

// The whole life of a rank that LaunchAndRun started. Returns the exit status.
int WorkerMain(const std::string& launch_folder);

// What came of ranks that were started.
struct LaunchEnd {
  absl::StatusOr<std::vector<RankTimings>> timings;
};

// LaunchAndRun, but an error here means that nothing could be started.
absl::StatusOr<LaunchEnd> LaunchWith(const LaunchSetup& setup, const RankPlans& plans,
                                     const RunOptions& run, const LaunchOptions& launch);

// LoadWorkload, by `ranks` workers of which any may be the only one to see a file.
absl::StatusOr<Workload> LaunchAndLoad(const std::vector<std::string>& paths,
                                       const ReadOptions& options, int32_t ranks,
                                       const RunOptions& run, const LaunchOptions& launch);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_H_
