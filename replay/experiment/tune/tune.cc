#include "replay/experiment/tune/tune.h"

#include <algorithm>
#include <utility>

#include "replay/experiment/trials/altered_trials.h"
#include "replay/experiment/trials/digest.h"
#include "replay/experiment/tune/answer.h"
#include "replay/experiment/tune/average.h"
#include "replay/experiment/tune/joint_round.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int32_t kMostCandidates = 3;

// Enough to try each value alone, some together, and the leaders again.
int32_t TrialsAfterJointRound(Space& space) {
  constexpr int32_t kFewest = 8;
  const auto values = static_cast<int32_t>(space.Neighbours(space.origin()).size());
  return values == 0 ? 0 : std::max(kFewest, 5 * values / 2);
}

struct Candidate {
  // Without the plugin's variables.
  Variant variant;
  std::vector<TunerRule> rules;
  // Its step over the default's, by the search.
  double ratio = 1;
};

class Tuner {
 public:
  Tuner(Space space, const TuningTarget& target, const TuneOptions& options, Trials& trials)
      : searched_(std::move(space)),
        target_(target),
        options_(options),
        trials_(trials,
                [&](Round& round) {
                  if (options.loads_gaps) round.gap_work = GapWork::kLoad;
                }),
        tuning_{PlanTuning(searched_, target, options)} {}

  absl::StatusOr<Tuning> Run() && {
    // It comes first, since it has the most to give for its launches.
    CR_ASSIGN_OR_RETURN(rules_alone_, ExploreUnder({.variant = {.name = kDefaultVariant}}));
    CR_RETURN_IF_ERROR(SearchVariables());
    CR_ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, Candidates());
    CR_RETURN_IF_ERROR(ConfirmBest(candidates));
    tuning_.trials = trials_.history();
    for (const Trial& trial : tuning_.trials) {
      if (trial.wrong_data && std::ranges::count(tuning_.wrong_data, trial.variant) == 0)
        tuning_.wrong_data.push_back(trial.variant);
    }
    AddAnswer(searched_, tuning_);
    return std::move(tuning_);
  }

 private:
  double threshold() const { return options_.confirm.rule.threshold; }

  // `base` with rules, if there are any whose gain has a chance to be confirmed.
  absl::StatusOr<std::optional<Candidate>> ExploreUnder(Candidate base) {
    if (!options_.explore) return std::nullopt;
    trials_.Expect(kLaunchesToExplore + TrialsToConfirm(options_.confirm) +
                   (tuning_.explorations.empty() ? tuning_.planned_trials : 0));
    CR_ASSIGN_OR_RETURN(Explored explored,
                        Explore(base.variant, target_.library, *options_.explore, trials_));
    // Rules whose step there was no time to see are left to the confirmation.
    const std::optional<double> ratio = explored.exploration.ratio;
    tuning_.explorations.push_back(std::move(explored.exploration));
    if (explored.rules.empty() || ratio > 1 - threshold() / 2) return std::nullopt;
    return Candidate{base.variant, std::move(explored.rules), base.ratio * ratio.value_or(1)};
  }

  absl::Status SearchVariables() {
    SearchOptions search = options_.search;
    int32_t joint_trials = 0;
    if (options_.tries_jointly && tuning_.points != 1 && trials_.TimeSpent() < 1) {
      trials_.Expect(tuning_.planned_trials + TrialsToConfirm(options_.confirm));
      CR_ASSIGN_OR_RETURN(JointOutcome joint, TryJointly(searched_, threshold(), trials_));
      joint_trials = joint.trials;
      searched_ = searched_.With(std::move(joint.remaining));
      search.max_trials = TrialsAfterJointRound(searched_);
    }
    if (searched_.listed().size() != 1) {
      CR_ASSIGN_OR_RETURN(tuning_.search,
                          Search(searched_, search, TrialsToConfirm(options_.confirm), trials_));
    }
    tuning_.search.trials += joint_trials;
    // In a large space, the search comes upon more to leave out.
    tuning_.left_out = searched_.design().left_out;
    return absl::OkStatus();
  }

  // The most promising first.
  absl::StatusOr<std::vector<Candidate>> Candidates() {
    std::vector<Candidate> candidates;
    for (const RankedPoint& point : tuning_.search.ranking) {
      if (point.fault || point.variant.name == kDefaultVariant) break;
      candidates.push_back({.variant = point.variant, .ratio = point.ratio.value_or(1)});
    }
    // Variables change what each choice costs, so the leader needs rules of its own.
    if (!candidates.empty() && candidates.front().ratio < 1 - threshold() &&
        GoesWithTuner(candidates.front().variant) && trials_.TimeSpent() < 1) {
      CR_ASSIGN_OR_RETURN(std::optional<Candidate> both, ExploreUnder(candidates.front()));
      if (both) candidates.insert(candidates.begin(), *std::move(both));
    }
    if (!rules_alone_) return candidates;
    const auto no_better = std::ranges::find_if(candidates, [&](const Candidate& each) {
      return each.ratio > rules_alone_->ratio - threshold();
    });
    candidates.insert(no_better, *rules_alone_);
    return candidates;
  }

  absl::StatusOr<Confirmation> ConfirmOne(const Candidate& candidate) {
    Variant variant = candidate.variant;
    if (!candidate.rules.empty()) {
      const std::string text = FormatTunerRules(candidate.rules);
      const std::string digest = fmt::format("{:.8}", DigestOf(text));
      CR_ASSIGN_OR_RETURN(const std::filesystem::path file, options_.store_rules(digest, text));
      variant = WithTuner(variant, options_.explore->plugin, file);
      // Stored trials of other rules must not pass for these.
      const bool alone = candidate.variant.name == kDefaultVariant;
      variant.name = (alone ? "" : candidate.variant.name + " and ") + "tuner rules " + digest;
    }
    CR_ASSIGN_OR_RETURN(Confirmation confirmation, Confirm(variant, "", options_.confirm, trials_));
    if (confirmation.beats_default() && options_.job_with_assumed_sums != nullptr) {
      CR_RETURN_IF_ERROR(TryWithAverage(*options_.job_with_assumed_sums, options_.pace,
                                        options_.confirm, trials_, confirmation));
    }
    return confirmation;
  }

  // Each candidate with rules has evidence of its own, and so has the leader of the variables if it
  // led by enough. Other variables get their turn only if those before them have a fault.
  absl::Status ConfirmBest(std::span<const Candidate> candidates) {
    int32_t turns_of_variables = kMostCandidates;
    bool any_lost = false;
    for (const Candidate& candidate : candidates) {
      if (candidate.rules.empty()) {
        if (turns_of_variables == 0 || (any_lost && candidate.ratio >= 1 - threshold())) continue;
        --turns_of_variables;
      }
      CR_ASSIGN_OR_RETURN(tuning_.confirmations.emplace_back(), ConfirmOne(candidate));
      const Confirmation& confirmation = tuning_.confirmations.back();
      Record(candidate, confirmation);
      if (confirmation.beats_default()) break;
      if (confirmation.fault) continue;
      any_lost = true;
      if (candidate.rules.empty()) turns_of_variables = 0;
    }
    std::ranges::stable_partition(tuning_.search.ranking,
                                  [](const RankedPoint& point) { return !point.fault; });
    return absl::OkStatus();
  }

  void Record(const Candidate& candidate, const Confirmation& confirmation) {
    // What was found later counts against the search's ranking too.
    for (RankedPoint& point : tuning_.search.ranking) {
      if (point.variant.name == confirmation.variant.name) point.fault = confirmation.fault;
    }
    if (!candidate.rules.empty()) {
      using enum SizeRules::Status;
      tuning_.size_rules = {.status = confirmation.beats_default() ? kConfirmed : kRejected};
      for (const TunerRule& rule : candidate.rules)
        tuning_.size_rules->rules.push_back(FormatTunerRule(rule));
    }
    if (confirmation.beats_default())
      AddRecommendation(target_, confirmation, candidate.rules, tuning_);
  }

  Space searched_;
  const TuningTarget& target_;
  const TuneOptions& options_;
  AlteredTrials trials_;
  Tuning tuning_;
  std::optional<Candidate> rules_alone_;
};

}  // namespace

absl::Status CheckSomethingToTry(Space& space) {
  if (space.listed().size() > 1 || !space.Neighbours(space.origin()).empty()) {
    return absl::OkStatus();
  }
  const std::vector<LeftOut>& left_out = space.design().left_out;
  if (left_out.empty()) return InputError("the space holds only the default; give other values");
  return InputError("nothing in the space is worth a trial. {} is left out: {}",
                    Printable(left_out.front().settings), Printable(left_out.front().reason));
}

std::string DefinitionOf(const std::vector<Factor>& given, const SearchOptions& search) {
  std::string text = search.method == SearchMethod::kGrid
                         ? "tune grid"
                         : fmt::format("tune budgeted {}", search.max_trials.value_or(0));
  for (const Factor& factor : given) {
    text += "\n" + factor.name;
    for (const Level& level : factor.levels) text += "\n  " + Describe(level);
  }
  return text;
}

TuningPlan PlanTuning(Space& space, const TuningTarget& target, const TuneOptions& options) {
  TuningPlan plan = {.factors = space.design().factors,
                     .combinations = CountCombinations(space.design().factors),
                     .left_out = space.design().left_out,
                     .method = options.search.method,
                     .planned_trials = PlannedTrials(space, options.search),
                     .exploring_launches = options.explore ? kLaunchesToExplore : 0};
  if (options.tries_jointly) {
    plan.planned_trials =
        2 * (static_cast<int32_t>(JointPoints(space).size()) + 1) + TrialsAfterJointRound(space);
  }
  if (!target.library.backend.empty()) plan.library = target.library;
  if (!space.listed().empty()) plan.points = std::ssize(space.listed());
  return plan;
}

absl::StatusOr<Tuning> Tune(const Space& space, const TuningTarget& target,
                            const TuneOptions& options, Trials& trials) {
  return Tuner(space, target, options, trials).Run();
}

}  // namespace commreplay
