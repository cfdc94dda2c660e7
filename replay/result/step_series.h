#ifndef COMMREPLAY_REPLAY_RESULT_STEP_SERIES_H_
#define COMMREPLAY_REPLAY_RESULT_STEP_SERIES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "replay/result/codec.h"
#include "trace_schema/model/units.h"

// How the step of a long replay changed over time. These figures are of all its iterations, and
// their size does not grow with that number. Iterations are numbered from 1.

namespace commreplay {

// An iteration has stalled if its step is more than this many times the median of its window.
inline constexpr double kStallFactor = 1.5;
inline constexpr size_t kMostSeriesWindows = 100;
inline constexpr size_t kSlowestIterations = 10;

struct StepStatistics {
  int32_t iterations = 0;
  double min_us = 0;
  double median_us = 0;
  double mean_us = 0;
  double max_us = 0;
  int32_t stalls = 0;
};

// Consecutive iterations.
struct SeriesWindow {
  int32_t first = 0;
  // When the first one had ended, in seconds since the epoch.
  double unix_time_s = 0;
  StepStatistics step;
};

// A call as it ran in one iteration.
struct DelayedCall {
  // Index into Result::calls.
  int32_t call = 0;
  double transfer_us = 0;
  double max_wait_us = 0;
  GlobalRank last_to_arrive;
};

struct SlowIteration {
  int32_t number = 0;
  double unix_time_s = 0;
  double step_us = 0;
  // The first call that shows the delay. Absent if none does, or if its times were not kept.
  std::optional<DelayedCall> delayed;
};

struct StepSeries {
  // Its median and `p99_us` are within 0.01% of the exact ones.
  StepStatistics step;
  double p99_us = 0;
  // The median step of the last tenth of the windows over that of the first, if there are ten.
  std::optional<double> drift;
  std::vector<SeriesWindow> windows;
  // Slowest first.
  std::vector<SlowIteration> slowest;
};

// `calls` is the size of Result::calls.
void MapSeries(Codec& json, StepSeries& series, size_t calls);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_STEP_SERIES_H_
