#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNING_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNING_H_

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/experiment/tune/confirmation.h"
#include "replay/experiment/tune/search.h"
#include "replay/experiment/tune/subject.h"

namespace commreplay {

// The `given` factors; or, if there are none, those that suit `subject`.
Space MakeSpace(std::vector<Factor> given, const Subject& subject);

// Refuses a space in which nothing but the default is left.
absl::Status CheckSomethingToTry(Space& space);

struct TuneOptions {
  SearchOptions search;
  ConfirmOptions confirm;
  // Stores rules where the ranks can read them, and returns the variant that loads them into the
  // tuner plugin. Empty if there is no plugin.
  std::function<absl::StatusOr<Variant>(std::span<const TunerRule>)> load_rules;
};

struct Tuning {
  Subject subject;
  SpaceDesign space;
  // The points worth a trial, the default included. Absent where there are too many to go through.
  std::optional<int64_t> points;
  SearchOptions search_options;
  int32_t planned_trials = 0;
  // The rest is empty until it has run.
  SearchOutcome search;
  // Of the search's best; and, for as long as one turned out to have a fault, of the next.
  std::vector<Confirmation> confirmations;
  // For the tuner plugin, on top of the default settings.
  std::vector<TunerRule> rules;
  // Absent if they were not tried.
  std::optional<Confirmation> rules_confirmation;
  std::vector<Trial> trials;
  Notes notes;

  // Null if nothing was shown to beat the default.
  const Confirmation* winner() const;
  // Empty unless failures left nothing to compare, which is not to say that the default is best.
  std::string WhyNoAnswer() const;
  // Rules that were tried and failed to beat the default are not.
  bool offers_rules() const;
  // The variants that gave wrong data in any trial.
  std::vector<std::string> WithWrongData() const;
};

// What Tune would start from.
Tuning PlanTuning(Space& space, const Subject& subject, const SearchOptions& options);

// Searches, verifies and confirms. It depends on nothing but its trials.
absl::StatusOr<Tuning> Tune(Space& space, const Subject& subject, const TuneOptions& options,
                            Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_TUNING_H_
