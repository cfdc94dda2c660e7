#ifndef COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_OUTCOME_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_OUTCOME_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/messages.h"

namespace commreplay {

// What is left when a launch is over.
struct LaunchRemains {
  // By rank. Absent for a rank that left no word.
  std::vector<std::optional<RankReport>> reports;
  // Such as "mpirun exited with status 1".
  std::string launcher_end;
  // Its standard error.
  std::string launcher_log;
  // By rank.
  std::vector<HostNetwork> networks;
};

// The start of a launcher's log, indented, with a line feed before each line.
std::string QuoteLog(const std::string& log);

// The timings, or the one error that best explains why there are none.
absl::StatusOr<std::vector<RankTimings>> LaunchOutcome(LaunchRemains remains, Nanos timeout);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_LAUNCH_OUTCOME_H_
