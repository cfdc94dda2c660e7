#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_SLOW_LAUNCHES_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_SLOW_LAUNCHES_H_

#include <string>

#include "replay/result/experiment/comparison.h"

// A job pays for the mean, so a verdict must hold for the slow launches as for the usual ones.

namespace commreplay {

// A launch is slow if it takes this many times as long as is usual on its side.
inline constexpr double kSlowFactor = 1.5;

// Gives the verdict on a comparison that has its method, its launches' times, which are positive,
// and in `step` the estimate for the usual launch. It adds the modes of the launches, and puts the
// mean's estimate in `step` where the usual launch would mislead.
void JudgeStep(Comparison& comparison);

// The ratio of the means, with no launch of either side longer than kLongestStall.
double RatioWithShortStalls(const Comparison& comparison);

// "3 of the candidate's 30 launches (10%) were slow, at 300 us against a usual 100 us".
std::string DescribeSlowLaunches(std::string_view side, const SideLaunches& launches);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_SLOW_LAUNCHES_H_
