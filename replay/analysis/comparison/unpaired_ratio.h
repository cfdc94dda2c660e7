#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_UNPAIRED_RATIO_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_UNPAIRED_RATIO_H_

#include <optional>
#include <span>
#include <vector>

#include "replay/analysis/comparison/paired_ratio.h"

// What launches that were not run in rounds can show about the ratio of two times. Times are
// positive, and each side has at least one launch.

namespace commreplay {

// The interval that the rank-sum test gives, for one look at the launches. Absent if they are too
// few for that error rate.
std::optional<RatioEstimate> EstimateRankSumRatio(std::span<const double> baseline,
                                                  std::span<const double> candidate,
                                                  double error_rate);

// For when they are too few. Each launch is given by its iterations. A side's time is taken to lie
// within the quartiles of one of its launches, and the ratio to be off by a further factor of up to
// 1 + `launch_noise`.
RatioEstimate EstimateRatioWithAllowance(std::span<const std::vector<double>> baseline,
                                         std::span<const std::vector<double>> candidate,
                                         double launch_noise);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_UNPAIRED_RATIO_H_
