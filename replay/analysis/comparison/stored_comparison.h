#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_COMPARISON_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_COMPARISON_H_

#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/analysis/comparison/stored_launch.h"

namespace commreplay {

// For launches that were not run in rounds; each side has at least one. Refuses different
// workloads. A launch that is given twice counts once.
absl::StatusOr<Comparison> CompareStored(std::vector<StoredLaunch> baseline,
                                         std::vector<StoredLaunch> candidate,
                                         const ComparisonRule& rule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_COMPARISON_H_
