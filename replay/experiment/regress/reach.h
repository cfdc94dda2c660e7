#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REACH_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REACH_H_

#include <cstdint>
#include <optional>
#include <string>

#include "replay/result/experiment/regression.h"

// How far an inconclusive comparison is from a verdict. These are forecasts: they decide how long
// to go on, and never what the verdict is.

namespace commreplay {

// The most that --max-rounds takes.
inline constexpr int32_t kMostRounds = 1000;

// If the estimate stays where it is. Absent if it would take more than kMostRounds in all, or if
// only hangs or other failures stand in the way.
std::optional<int64_t> MoreRoundsNeeded(const Comparison& comparison);

// Whether `rounds` in all would do if the estimate moved by its standard error, in the direction
// that helps.
bool IsWithinReach(const Comparison& comparison, int64_t rounds);

// For an outcome that has its ending and its `more_rounds`. Empty unless its budget ended it.
std::string AdviceOn(const Outcome& outcome, const StoppingRule& rule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_REACH_H_
