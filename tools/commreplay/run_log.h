#ifndef COMMREPLAY_TOOLS_COMMREPLAY_RUN_LOG_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_RUN_LOG_H_

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/iteration_keeper.h"
#include "replay/launch/iteration_log.h"
#include "replay/plan/planner.h"
#include "replay/result/run_result.h"
#include "replay/sweep/sweep_job.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// From the iterations of `replay` or `bench` to a result, by way of the log in the output folder.

struct ReplayJob {
  CheckedJob job;
  // From OutlineJob.
  JobPlan plan;
};

using PlannedJob = std::variant<ReplayJob, SweepJob>;

// `job` outlives them.
RankPlans PlansOf(const PlannedJob& job);

// Creates `log` with all that RecoverRun needs. A log that an earlier run left at `path` is kept as
// iterations.N.log.
absl::Status CreateRunLog(const std::filesystem::path& path, const PlannedJob& job,
                          const RunOptions& options, IterationLog& log);

// Of the iterations that have finished, which are at least one. See AnalyseLog for `most_times`.
absl::StatusOr<RunResult> AnalyseRun(const PlannedJob& job, const LogReader& log,
                                     int64_t most_times = kMostTimesInResult);

struct RecoveredRun {
  // Partial, unless every iteration had finished and no fault is known.
  RunResult result;
  // "3 of 10 iterations".
  std::string count;
};

// From the log alone. Nothing if no iteration had finished. `cause` replaces the log's own.
absl::StatusOr<std::optional<RecoveredRun>> RecoverRun(const std::filesystem::path& log,
                                                       std::optional<std::string> cause,
                                                       int64_t most_times = kMostTimesInResult);

// If `source` is a log, or a folder with one, stores its result in `folder` and returns that file.
// If `folder` is empty, the result takes the place of the log; that of an iterations.N.log goes
// into the folder iterations.N. Any other `source` is returned.
absl::StatusOr<std::filesystem::path> RecoverResult(const std::filesystem::path& source,
                                                    std::string folder, bool overwrite);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_RUN_LOG_H_
