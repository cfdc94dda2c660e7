#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_ROUNDS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_ROUNDS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/analysis/comparison/comparison.h"
#include "replay/experiment/trials/trials.h"
#include "replay/result/experiment/regression.h"

namespace commreplay {

// `rule` for one of `parts` comparisons, which together keep its error rate.
StoppingRule SharedAmong(StoppingRule rule, int64_t parts);

// Runs candidates against a baseline, round by round. What it does depends on the trials alone.
class InterleavedRounds {
 public:
  // `round` gives the stage and the job. With `verify`, each variant is verified once.
  InterleavedRounds(Trials& trials, Round round, Variant baseline,
                    std::span<const Variant> candidates, const StoppingRule& rule);

  // Both run until the budget is spent at most. The second goes on with each candidate that is
  // faster or slower until it has the rounds that it takes to name classes.
  absl::Status RunToVerdicts() { return Run(/*name_classes=*/false); }
  absl::Status RunToClasses() { return Run(/*name_classes=*/true); }

  std::vector<Outcome> Outcomes() const;
  bool has_lost_baseline() const { return baseline_.is_given_up(); }

  // Makes it an input error if the first rounds show that a candidate has no effect, or that the
  // time budget is too short for a verdict.
  void RefuseFutileRounds() { refuses_futile_ = true; }

  // For the display of the time left: about how many trials follow these rounds.
  void set_trials_after(int64_t trials) { trials_after_ = trials; }

 private:
  struct Side {
    Variant variant;
    bool measured = false;
    int32_t failures_in_a_row = 0;
    std::optional<Trial> last_failure;

    void Record(const Trial& trial);
    bool gave_wrong_data() const { return last_failure && last_failure->wrong_data; }
    bool is_given_up() const;
  };

  struct Candidate {
    Side side;
    std::vector<Measurement> baseline_launches;
    std::vector<Measurement> launches;
    Comparison comparison;
    int32_t rounds_lost = 0;
    // Of the rounds in which it ran. They count only the launches tried and those that failed.
    SideLaunches baseline_counts;
    SideLaunches counts;

    bool fails_often() const;
  };

  absl::Status Run(bool name_classes);
  absl::Status RunRound(const std::vector<Candidate*>& running);
  int32_t RoundsWanted(const Candidate& candidate, bool name_classes) const;
  bool IsWorthGoingOn(const Candidate& candidate) const;
  absl::Status CheckTimeSuffices(bool can_go_on) const;
  static void Compare(Candidate& candidate);
  Outcome OutcomeOf(const Candidate& candidate) const;

  Trials& trials_;
  // The next one.
  Round round_;
  // For one candidate.
  StoppingRule rule_;
  Side baseline_;
  std::vector<Candidate> candidates_;
  // The share of the time budget that a trial took in the latest round.
  double trial_cost_ = 0;
  int64_t trials_after_ = 0;
  bool refuses_futile_ = false;
  bool gave_up_ = false;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_ROUNDS_H_
