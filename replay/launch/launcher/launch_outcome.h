#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_OUTCOME_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_OUTCOME_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "replay/launch/messages.h"

// From the last words of many ranks to the one error that best explains them.

namespace commreplay {

// What is left when a launch is over.
struct LaunchRemains {
  // Of every rank.
  RankReports reports;
  // Such as "mpirun exited with status 1".
  std::string launcher_end;
  // Its standard error.
  std::string launcher_log;
  // See AdviseOnNetwork.
  std::string network_advice;
};

// OK if all ranks finished.
absl::Status LaunchOutcome(const LaunchRemains& remains, Nanos timeout);

// For the ranks of this host alone, in a job that cannot go on.
absl::Status HostOutcome(const RankReports& reports, Nanos timeout,
                         const std::string& network_advice);

// Whether any rank reported `outcome`.
bool AnyReports(const RankReports& reports, RankReport::Outcome outcome);

// These are indented, with a line feed before each line.

// Where the ranks are.
std::string ListPositions(const RankReports& reports);
// The start of a launcher's log.
std::string QuoteLog(const std::string& log);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_OUTCOME_H_
