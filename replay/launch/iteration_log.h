#ifndef COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_
#define COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"

namespace commreplay {

// After each timed iteration, every rank sends rank 0 its times, which rank 0 appends to a file. So
// whatever ends a run, only the iteration that was under way is lost. Only the build that wrote a
// log can read it.

// How a run was asked for.
struct LoggedRun {
  std::vector<std::string> command;
  RunOptions options;
  int32_t world_size = 0;
};

class IterationLog {
 public:
  IterationLog() = default;
  ~IterationLog();
  IterationLog(const IterationLog&) = delete;
  IterationLog& operator=(const IterationLog&) = delete;

  // Makes a new file, which IsInUse while this lives. `job` is whatever the analysis needs.
  absl::Status Create(const std::filesystem::path& path, const LoggedRun& run,
                      std::string_view job);
  // Of a log that another process has created.
  absl::Status Open(const std::filesystem::path& path);

  // One rank's encoded RankTimings of one iteration; see IterationReceiver.
  absl::Status AppendTimes(std::string_view times);
  // Why the run ended early. Any thread may call it.
  absl::Status AppendCause(std::string_view cause);
  // Other hosts see all of it afterwards.
  absl::Status Flush();

 private:
  absl::Status Append(char type, std::string_view bytes);
  absl::Status Check(bool succeeded);

  std::filesystem::path path_;
  int file_ = -1;
  // Nothing may follow a record that was cut.
  std::atomic<bool> failed_{false};
};

// Whether the file starts as a log does, of any build.
bool IsIterationLog(const std::filesystem::path& path);
// Whether its run is still going, as far as the file system can tell.
bool IsInUse(const std::filesystem::path& path);

struct LoggedIterations {
  LoggedRun run;
  std::string job;
  // By rank, with the iterations that all ranks have finished. Empty if there is none.
  std::vector<RankTimings> timings;
  std::optional<std::string> cause;

  int32_t finished() const {
    return timings.empty() ? 0 : static_cast<int32_t>(timings.front().iterations.size());
  }
};

// The log may be cut anywhere. One that is damaged, or of another build, is bad input.
absl::StatusOr<LoggedIterations> ReadLoggedIterations(const std::filesystem::path& path,
                                                      bool with_job = false);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_
