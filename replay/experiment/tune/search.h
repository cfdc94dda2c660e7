#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SEARCH_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SEARCH_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/trials/trials.h"
#include "replay/experiment/tune/search_history.h"
#include "replay/experiment/tune/space.h"

namespace commreplay {

// The model's cost grows with the cube of this.
inline constexpr int32_t kMostSearchTrials = 1000;

struct SearchOptions {
  SearchMethod method = SearchMethod::kBudgeted;
  // The rounds of a grid.
  int32_t repeats = 5;
  // Of a budgeted search. If absent, it follows from the space.
  std::optional<int32_t> max_trials;
};

// Refuses a grid whose points are too many to list.
absl::Status CheckSize(const std::vector<Factor>& factors, const SearchOptions& options);

// The most trials that Search will ask for.
int32_t PlannedTrials(Space& space, const SearchOptions& options);

// Depends on nothing but its trials. It leaves time for `trials_to_follow`.
absl::StatusOr<SearchOutcome> Search(Space& space, const SearchOptions& options,
                                     int32_t trials_to_follow, Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SEARCH_H_
