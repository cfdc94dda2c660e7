#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_RATIO_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_RATIO_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "replay/result/experiment/comparison.h"

// Intervals for the ratio of two times, and the verdicts that they give.

namespace commreplay {

// The times at one index are of one round, whose order was drawn at random. Times are positive, and
// there is at least one round. The chance that the interval ever misses the true ratio, however
// often it is looked at as rounds are added, is at most `error_rate`.
RatioEstimate EstimatePairedRatio(std::span<const double> baseline,
                                  std::span<const double> candidate, double error_rate);

// The ratio of the means, in which a slow launch counts in full. Its interval is wider than that of
// the usual launch above. It takes kShareOfMeanBets of the error rate, which that one has already
// counted. Launches that are independent may be paired in any order, and a side may have more.
RatioEstimate EstimateMeanRatio(std::span<const double> baseline, std::span<const double> candidate,
                                double error_rate);
inline constexpr double kShareOfMeanBets = 0.2;

// In usual launches. One stall, however long, must not hide a change for hundreds of rounds, so the
// evidence against that change counts it as no longer than this.
inline constexpr double kLongestStall = 5;

// Where the noise dwarfs the threshold, that no longer keeps false alarms well below the error
// rate. So a paired change must also be this many times the longer half of its interval, in
// logarithms.
inline constexpr double kLeastChangeOverNoise = 4.0 / 3;

// With fewer rounds there is no interval at that error rate, however clear the difference.
int32_t FewestRoundsFor(double error_rate);

// Launches that were not run in rounds. Times are positive, and each side has at least one launch.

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

// Slower or faster if all of the interval is beyond 1 + `threshold` or 1 - `threshold`; same if all
// of it is between them.
Verdict VerdictOn(const RatioEstimate& estimate, double threshold);

inline bool IsChange(Verdict verdict) {
  return verdict == Verdict::kSlower || verdict == Verdict::kFaster;
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_RATIO_H_
