#ifndef COMMREPLAY_REPLAY_RESULT_JOB_STEP_H_
#define COMMREPLAY_REPLAY_RESULT_JOB_STEP_H_

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/result/run_setup.h"
#include "trace_schema/model/own_step.h"

namespace commreplay {

inline std::string_view Name(Basis basis) {
  return WordFor(basis, {"measured", "given", "bounds"});
}
constexpr int ValueCount(Basis) { return static_cast<int>(Basis::kBounds) + 1; }

// A figure at the two ends of what the job may be. Both are absent if it is unknown.
struct Bounds {
  std::optional<double> low;
  std::optional<double> high;

  // For times: whether they are too far apart to be shown as one.
  bool differ() const { return low && high && *low < 0.98 * *high; }
};

inline void MapFields(Codec& json, Bounds& bounds) {
  MapTime(json, "low", bounds.low);
  MapTime(json, "high", bounds.high);
  json.Require(bounds.low.has_value() == bounds.high.has_value(), "high");
}

// How far the graph may be from the step that it is fitted to.
inline constexpr double kMostShortfall = 0.03;

// The job's own step: the graph's on the recorded transfer times, without what recording cost.
struct JobStep {
  Basis basis = Basis::kBounds;
  Bounds step_us;
  // As it was measured or given.
  std::optional<double> stated_us;

  bool is_known() const { return basis != Basis::kBounds; }
  // False for a step that the graph could not be fitted to.
  bool is_as_stated() const {
    return stated_us && step_us.high &&
           std::abs(*step_us.high - *stated_us) <= kMostShortfall * *stated_us;
  }
};

inline JobStep JobStepOf(const OwnStep& own) {
  // Until the gaps are fitted to it, a known step changes nothing.
  JobStep job{.basis = own.fitted_cut ? own.basis : Basis::kBounds};
  if (own.low && own.high) job.step_us = {ToMicros(*own.low), ToMicros(*own.high)};
  if (job.is_known()) job.stated_us = ToMicros(own.length);
  return job;
}

inline void MapFields(Codec& json, JobStep& job) {
  json("basis", job.basis);
  json("step_us", job.step_us);
  MapTime(json, "stated_step_us", job.stated_us);
}

// How the lengths of a trace's steps become one figure.
struct StepAverage {
  // The first release took the median of all.
  bool is_median = false;
  // The first steps, where they hold the start of the recording.
  std::vector<int64_t> left_out;

  bool counts(std::optional<int64_t> step) const {
    return std::ranges::find(left_out, step) == left_out.end();
  }
  // "mean of 3", of a trace that has `steps` in all.
  std::string Describe(size_t steps) const {
    return fmt::format("{} of {}", is_median ? "median" : "mean",
                       steps - std::min(left_out.size(), steps));
  }
};

inline void MapStepAverage(Codec& summary, StepAverage& average) {
  if (summary.reading()) average.is_median = !summary.Has("steps_left_out");
  if (!average.is_median) summary("steps_left_out", average.left_out);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_JOB_STEP_H_
