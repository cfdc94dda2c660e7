#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_CLASS_CHANGES_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_CLASS_CHANGES_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "replay/analysis/comparison/comparison.h"

namespace commreplay {

// The times of one class in each launch.
struct ClassSeries {
  ClassId id;
  std::vector<double> baseline_us;
  std::vector<double> candidate_us;
};

using ClassEstimator = absl::FunctionRef<RatioEstimate(const ClassSeries&, double error_rate)>;

// Null if the launch has no such class.
const ClassTime* FindClass(const Measurement& launch, const ClassId& id);

// Fills in the comparison's classes, and notes what was left untested. Classes that lack a time in
// some launch are left out. Returns the times of all the others together, if there are any. Both
// sides have launches.
std::optional<ClassSeries> AddClassChanges(std::span<const Measurement> baseline,
                                           std::span<const Measurement> candidate,
                                           ClassEstimator estimate, Comparison& comparison);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_CLASS_CHANGES_H_
