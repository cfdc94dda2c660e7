#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_SETUP_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_SETUP_H_

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "replay/launch/launch.h"

namespace commreplay {

// What a launch that is one of many needs, beyond LaunchOptions.
struct LaunchSetup {
  // In place of MatchingMpirun.
  std::string mpirun;
  // For the launcher itself. They override inherited ones.
  Variables launcher_variables;
  // What the ranks and the launcher print is added to this file, in place of standard error.
  std::filesystem::path log;
  // For the whole launch, whether or not it makes progress.
  std::optional<Nanos> time_limit;
};

// What came of ranks that were started.
struct LaunchEnd {
  absl::StatusOr<std::vector<RankTimings>> timings;
  // With an error: by rank, the timed passes that all ranks had finished. Empty if there is none.
  std::vector<RankTimings> salvaged;
};

// LaunchAndRun, but an error here means that nothing could be started.
absl::StatusOr<LaunchEnd> LaunchWith(const LaunchSetup& setup, const std::vector<RankPlan>& plans,
                                     const RunOptions& run, const LaunchOptions& launch);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_SETUP_H_
