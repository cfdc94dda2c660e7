#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_RECORDINGS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_RECORDINGS_H_

#include <optional>

#include "absl/status/statusor.h"
#include "replay/result/experiment/comparison.h"
#include "trace_schema/link/match/trim.h"

namespace commreplay {

// For two linked jobs, each launched once. `launch_noise` is the user's, if any, and takes the
// place of the rule's.
absl::StatusOr<Comparison> CompareRecordings(Workload baseline, Workload candidate,
                                             const TrimOptions& trim, ComparisonRule rule,
                                             std::optional<double> launch_noise);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_RECORDINGS_H_
