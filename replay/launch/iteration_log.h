#ifndef COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_
#define COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"

namespace commreplay {

// After each timed iteration, every rank sends rank 0 its times, which rank 0 appends to a file. So
// whatever ends a run, only the iteration that was under way is lost. Only the build that wrote a
// log can read it.

// For a log that keeps the times of only some iterations, and the step of all; see IterationKeeper.
struct LogSampling {
  int32_t sample_size = 0;
  // What makes one step of an iteration: each rank's step numbers, and those that do not count.
  std::vector<std::vector<std::optional<int64_t>>> step_numbers;
  std::vector<int64_t> steps_left_out;
};

// How a run was asked for.
struct LoggedRun {
  std::vector<std::string> command;
  RunOptions options;
  int32_t world_size = 0;
  std::optional<LogSampling> sampling;
};

// What the log keeps of every iteration. Without sampling, its step is not worked out.
struct IterationEnd {
  double step_us = 0;
  double unix_time_s = 0;
};

// Whatever the analysis needs, in parts that are made one at a time.
struct LoggedJob {
  size_t parts = 0;
  std::function<std::string(size_t)> part;
};

class IterationLog {
 public:
  IterationLog() = default;
  ~IterationLog();
  IterationLog(const IterationLog&) = delete;
  IterationLog& operator=(const IterationLog&) = delete;

  // Makes a new file, which IsInUse while this lives.
  absl::Status Create(const std::filesystem::path& path, const LoggedRun& run,
                      const LoggedJob& job = {});
  // Of a log that another process has created.
  absl::Status Open(const std::filesystem::path& path);
  const LoggedRun& run() const { return run_; }

  // One rank's encoded RankTimings of one iteration; see IterationReceiver.
  absl::Status AppendTimes(std::string_view times);
  // Finishes an iteration, after the times of all ranks or of none.
  absl::Status AppendEnd(const IterationEnd& end);
  // Why the run ended early. Any thread may call it.
  absl::Status AppendCause(std::string_view cause);
  // Other hosts see all of it afterwards.
  absl::Status Flush();

 private:
  absl::Status Append(char type, std::string_view bytes);
  absl::Status Check(bool succeeded);

  std::filesystem::path path_;
  LoggedRun run_;
  int file_ = -1;
  // Nothing may follow a record that was cut.
  std::atomic<bool> failed_{false};
};

// Whether the file starts as a log does, of any build.
bool IsIterationLog(const std::filesystem::path& path);
// Whether its run is still going, as far as the file system can tell.
bool IsInUse(const std::filesystem::path& path);

// Reads a log in parts, so it may be larger than memory. It may be cut anywhere. One that is of
// another build, or damaged in a part that is read, is bad input.
class LogReader {
 public:
  static absl::StatusOr<LogReader> Open(const std::filesystem::path& path);

  const LoggedRun& run() const { return run_; }
  // The number of iterations that all ranks have finished.
  int32_t finished() const { return finished_; }
  const std::optional<std::string>& cause() const { return cause_; }

  // All parts are there if an iteration has finished.
  absl::Status ForEachPartOfJob(absl::FunctionRef<absl::Status(std::string_view)> visit) const;
  absl::Status ForEachEnd(absl::FunctionRef<void(const IterationEnd&)> visit) const;
  // These three are by rank. The first is empty for an iteration whose times were not kept.
  absl::StatusOr<std::vector<PassTimings>> ReadIteration(int32_t index) const;
  // All but the times. An iteration must have finished.
  absl::StatusOr<std::vector<RankTimings>> ReadCircumstances() const;
  // Those with the times of every iteration that was kept.
  absl::StatusOr<std::vector<RankTimings>> ReadAll() const;

 private:
  absl::StatusOr<std::vector<RankTimings>> ReadTimes(uint64_t offset) const;

  std::filesystem::path path_;
  LoggedRun run_;
  int32_t finished_ = 0;
  std::optional<std::string> cause_;
  // Of the first record, and by iteration of the times that were kept.
  uint64_t start_ = 0;
  std::map<int32_t, uint64_t> offsets_;
};

// For a log that is not whole, though its ranks ended well.
absl::Status LogLacksTimes(const std::filesystem::path& path);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_ITERATION_LOG_H_
