#ifndef COMMREPLAY_REPLAY_ANALYSIS_SAMPLING_H_
#define COMMREPLAY_REPLAY_ANALYSIS_SAMPLING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "replay/result/result.h"

// What a result keeps in place of raw times that it has no room for.

namespace commreplay {

// A page draws no more.
inline constexpr int32_t kMostDrawnRanks = 32;

// At most `most` of the rising `ranks`: up to half are the first of `wanted`, and the rest an even
// spread.
std::vector<GlobalRank> ChooseRanks(std::span<const GlobalRank> ranks,
                                    std::span<const GlobalRank> wanted, size_t most);

// For Result::sampled_ranks. It wants those that others wait for most. `result` has its calls and
// ranks.
std::vector<GlobalRank> SampleRanks(const Result& result, int32_t most);

// The call in which an iteration that was `delay_us` slower than usual lost that time. `figures`
// are that iteration's, and follow `calls`.
std::optional<DelayedCall> FindDelayedCall(std::span<const CallResult> calls,
                                           std::span<const CallFigures> figures, double delay_us);

// Say what the result leaves out, if anything.
Notes SamplingNotes(const Result& result);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_SAMPLING_H_
