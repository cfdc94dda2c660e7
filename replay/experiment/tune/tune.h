#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNE_H_

#include <string>
#include <vector>

#include "replay/experiment/tune/libraries/settings_files.h"
#include "replay/experiment/tune/search.h"

namespace commreplay {

// Refuses a space in which nothing but the default is left.
absl::Status CheckSomethingToTry(Space& space);

struct TuneOptions {
  SearchOptions search;
  ConfirmOptions confirm;
  TunerPlugin plugin;
};

// All that decides which trials are asked for, but for how long a confirmation goes on.
std::string DefinitionOf(const std::vector<Factor>& given, const SearchOptions& search);

// What Tune would start from.
TuningPlan PlanTuning(Space& space, const TuningTarget& target, const SearchOptions& options);

// Searches, verifies and confirms. It depends on nothing but its trials.
absl::StatusOr<Tuning> Tune(Space& space, const TuningTarget& target, const TuneOptions& options,
                            Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNE_H_
