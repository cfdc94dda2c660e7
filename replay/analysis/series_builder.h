#ifndef COMMREPLAY_REPLAY_ANALYSIS_SERIES_BUILDER_H_
#define COMMREPLAY_REPLAY_ANALYSIS_SERIES_BUILDER_H_

#include <cstdint>
#include <map>
#include <vector>

#include "replay/result/step_series.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// Makes the series of a replay's steps. It holds those of one window at a time.
class SeriesBuilder {
 public:
  // Add is then called that many times, and at least once.
  explicit SeriesBuilder(int32_t iterations);

  void Add(double step_us, double unix_time_s);
  // Without the delayed calls.
  StepSeries Finish() &&;

 private:
  struct Bin {
    int64_t count = 0;
    double total_us = 0;
  };

  void CloseWindow();
  // The step that `place` others lie below.
  double StepAt(int64_t place) const;
  double QuantileOfAll(double fraction) const;

  const int64_t iterations_;
  const int64_t windows_;
  int32_t added_ = 0;
  std::vector<double> window_us_;
  // By the leading bits of the step.
  std::map<uint64_t, Bin> histogram_;
  StepSeries series_;
};

// Warns of a slow period, which is neither a stall nor a drift.
Notes SeriesNotes(const StepSeries& series);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_SERIES_BUILDER_H_
