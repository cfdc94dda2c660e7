#ifndef COMMREPLAY_REPLAY_ANALYSIS_STORED_ITERATIONS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_STORED_ITERATIONS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/result.h"

namespace commreplay {

// The timed iterations of a replay. The analysis holds the times of one at a time.
struct StoredIterations {
  // By rank, and without their `iterations`.
  std::vector<RankTimings> ranks;
  // The rising indices of those that the figures are taken from. There is at least one.
  std::vector<int32_t> sample;
  // By rank. Empty if the times of that iteration were not kept; those of `sample` were.
  std::function<absl::StatusOr<std::vector<PassTimings>>(int32_t index)> read;
  // Called for each of `sample` once it will not be read again.
  std::function<void(int32_t index)> release = [](int32_t) {};
  // Of all iterations. Present at least if `sample` leaves some out.
  std::optional<StepSeries> series;
  // How many ranks keep their times of single calls in the result.
  int32_t most_ranks = INT32_MAX;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_STORED_ITERATIONS_H_
