#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNE_H_

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "replay/experiment/tune/libraries/explore.h"
#include "replay/experiment/tune/libraries/settings_files.h"
#include "replay/experiment/tune/search.h"

namespace commreplay {

// Refuses a space in which nothing but the default is left.
absl::Status CheckSomethingToTry(Space& space);

struct TuneOptions {
  SearchOptions search;
  ConfirmOptions confirm;
  // A round that tries many values in each launch comes before the search.
  bool tries_jointly = false;
  bool loads_gaps = false;

  // Absent where no rules are sought.
  std::optional<ExploreOptions> explore;
  // Writes rules where the ranks and then the job can read them, and gives the absolute path.
  std::function<absl::StatusOr<std::filesystem::path>(const std::string& digest,
                                                      const std::string& text)>
      store_rules;

  // The job, if a winner must be tried with average too.
  const CheckedJob* job_with_assumed_sums = nullptr;
  Pace pace = Pace::kAsap;
};

// All that decides which trials are asked for, but for how long a confirmation goes on.
std::string DefinitionOf(const std::vector<Factor>& given, const SearchOptions& search);

// What Tune would start from.
TuningPlan PlanTuning(Space& space, const TuningTarget& target, const TuneOptions& options);

// Searches, verifies and confirms. It depends on nothing but its trials.
absl::StatusOr<Tuning> Tune(const Space& space, const TuningTarget& target,
                            const TuneOptions& options, Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNE_H_
