#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_CONFIRMATION_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_CONFIRMATION_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/experiment/trials/trials.h"
#include "replay/experiment/tune/search_history.h"

namespace commreplay {

struct ConfirmOptions {
  // A gain counts if all of its interval is beyond the threshold.
  ComparisonRule rule = {.threshold = 0.01};
  int32_t most_rounds = 20;
};

// What a confirmation usually takes.
int32_t TrialsToConfirm(const ConfirmOptions& options);

// Checks the candidate's data, and then compares until the answer is clear or the rounds or the
// time run out. The rounds that an interval needs are run whatever the time. `suffix` ends the
// names of its stages.
absl::StatusOr<Confirmation> Confirm(const Variant& candidate, const std::string& suffix,
                                     const ConfirmOptions& options, Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_CONFIRMATION_H_
