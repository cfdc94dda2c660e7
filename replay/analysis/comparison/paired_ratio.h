#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_PAIRED_RATIO_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_PAIRED_RATIO_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// What rounds of one launch a side can show about the ratio of two times.

namespace commreplay {

// Candidate over baseline. A bound is absent while the evidence sets none.
struct RatioEstimate {
  double ratio = 1;
  std::optional<double> low;
  std::optional<double> high;
};

// The times at one index are of one round, whose order was drawn at random. Times are positive, and
// there is at least one round. The chance that the interval ever misses the true ratio, however
// often it is looked at as rounds are added, is at most `error_rate`.
RatioEstimate EstimatePairedRatio(std::span<const double> baseline,
                                  std::span<const double> candidate, double error_rate);

// With fewer rounds there is no interval at that error rate, however clear the difference.
int32_t FewestRoundsFor(double error_rate);

enum class Verdict : uint8_t { kFaster, kSlower, kSame, kInconclusive };

std::string_view Name(Verdict verdict);

// Slower or faster if all of the interval is beyond 1 + `threshold` or 1 - `threshold`; same if all
// of it is between them.
Verdict VerdictOn(const RatioEstimate& estimate, double threshold);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_PAIRED_RATIO_H_
