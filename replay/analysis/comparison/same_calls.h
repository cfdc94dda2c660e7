#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_SAME_CALLS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_SAME_CALLS_H_

#include <span>

#include "absl/status/status.h"
#include "replay/analysis/comparison/stored_comparison.h"

namespace commreplay {

// Fills in what `result` holds of the reduce ops and splits of its calls.
void AddCallArguments(const Result& result, StoredLaunch& launch);

// For launches with the same kinds, types and sizes of calls. Refuses those whose reduce ops or
// splits differ, and notes those that do not say.
absl::Status CheckSameCallArguments(std::span<const StoredLaunch> baseline,
                                    std::span<const StoredLaunch> candidate, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_SAME_CALLS_H_
