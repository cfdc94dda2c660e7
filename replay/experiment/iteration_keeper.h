#ifndef COMMREPLAY_REPLAY_EXPERIMENT_ITERATION_KEEPER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_ITERATION_KEEPER_H_

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/steps.h"
#include "replay/launch/iteration_log.h"
#include "replay/plan/planner.h"
#include "replay/result/result.h"

// Bounds what a replay keeps of its iterations, in the log and in the result.

namespace commreplay {

// Of a call or a step on one rank in one iteration. Each takes about 60 bytes of memory.
inline constexpr int64_t kMostTimesInResult = int64_t{1} << 23;

LogSampling SamplingFor(const Workload& workload);

// A uniform sample of the iterations so far, wherever a run ends: those whose indices have the
// least hashes. So it is the same in every run, and holds every smaller sample.
class IterationSample {
 public:
  explicit IterationSample(int32_t size) : size_(size) {}

  // Returns whether the next iteration is in the sample, for now.
  bool AddNext();
  // In rising order.
  std::vector<int32_t> Indices() const;

 private:
  int32_t size_;
  int32_t next_ = 0;
  std::set<std::pair<uint64_t, int32_t>> by_hash_;
};

// Rank 0's way into the log. With LoggedRun::sampling, an iteration's times are written only if it
// enters the sample, is among the slowest so far, or is the last. Their number then grows with the
// logarithm of the run's length.
class IterationKeeper {
 public:
  // `log` outlives it, and is open if Add is called.
  explicit IterationKeeper(IterationLog& log);

  // One rank's encoded RankTimings of one iteration; see IterationReceiver.
  absl::Status Add(std::string_view times);

 private:
  absl::Status AddSteps(std::string_view times);
  bool JoinsSlowest(double step_us);
  absl::Status EndIteration();

  IterationLog& log_;
  IterationSample sample_;
  std::multiset<double> slowest_us_;
  int32_t narrowly_slowest_ = 0;
  int32_t iteration_ = 0;

  // Of the iteration at hand. Its times are held back while it may yet prove slow.
  int32_t ranks_added_ = 0;
  bool is_kept_ = false;
  std::vector<std::string> held_;
  StepLengths steps_;
};

// The result of a log that has SamplingFor the job, and a finished iteration. Beyond `most_times`
// it keeps a sample of the iterations, and if the fewest of those are still too much, of the ranks.
absl::StatusOr<Result> AnalyseLog(const CheckedJob& job, const JobPlan& outline,
                                  const RunOptions& options, const LogReader& log,
                                  int64_t most_times = kMostTimesInResult);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_ITERATION_KEEPER_H_
