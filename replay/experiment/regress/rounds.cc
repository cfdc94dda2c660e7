#include "replay/experiment/regress/rounds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "replay/experiment/regress/no_effect.h"
#include "replay/experiment/regress/reach.h"
#include "replay/os/environment.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// A hang costs a whole timeout, so patience is short.
constexpr int32_t kMostFailuresInARow = 3;
// The launches that fail or time out may be the slow ones, so those that are left cannot clear a
// candidate that fails this much more than the baseline: a number, and a share of its rounds.
constexpr int32_t kManyExcessFailures = 3;
constexpr double kLargeShareOfRounds = 0.1;
// Fewer rounds say too little of the noise to give up on a verdict.
constexpr int32_t kRoundsBeforeGivingUp = 30;

// Two variants that name one library and differ in their settings are meant to share it.
bool AreMeantToDifferInLibrary(const Variant& baseline, const Variant& candidate) {
  if (baseline.library != candidate.library) return true;
  if (TextIn(baseline.variables, "LD_LIBRARY_PATH") !=
      TextIn(candidate.variables, "LD_LIBRARY_PATH"))
    return true;
  return !baseline.library.empty() && baseline.variables == candidate.variables &&
         baseline.registration == candidate.registration;
}

void CountLaunch(const Trial& trial, SideLaunches& counts) {
  ++counts.tried;
  if (!trial.measurement) ++(trial.hung ? counts.hung : counts.failed);
}

void CopyCounts(const SideLaunches& counts, SideLaunches& side) {
  side.tried = counts.tried;
  side.hung = counts.hung;
  side.failed = counts.failed;
}

}  // namespace

StoppingRule SharedAmong(StoppingRule rule, int64_t parts) {
  rule.comparison.error_rate /= static_cast<double>(parts);
  return rule;
}

void InterleavedRounds::Side::Record(const Trial& trial) {
  measured |= trial.measurement.has_value();
  failures_in_a_row = trial.measurement ? 0 : failures_in_a_row + 1;
  if (!trial.measurement) last_failure = trial;
}

bool InterleavedRounds::Side::is_given_up() const {
  return gave_wrong_data() || failures_in_a_row >= kMostFailuresInARow;
}

bool InterleavedRounds::Candidate::fails_often() const {
  const int64_t excess =
      counts.hung + counts.failed - baseline_counts.hung - baseline_counts.failed;
  return excess >= kManyExcessFailures &&
         static_cast<double>(excess) >= kLargeShareOfRounds * static_cast<double>(counts.tried);
}

InterleavedRounds::InterleavedRounds(Trials& trials, Round round, Variant baseline,
                                     std::span<const Variant> candidates, const StoppingRule& rule)
    : trials_(trials),
      round_(std::move(round)),
      rule_(SharedAmong(rule, std::ssize(candidates))),
      baseline_{.variant = std::move(baseline)} {
  for (const Variant& variant : candidates) {
    ComparisonRule own = rule_.comparison;
    own.expects_other_library = AreMeantToDifferInLibrary(baseline_.variant, variant);
    candidates_.push_back({.side = {.variant = variant}, .comparison = {.rule = own}});
  }
}

absl::Status InterleavedRounds::Run(bool name_classes) {
  while (true) {
    std::vector<Candidate*> running;
    int64_t candidate_trials = 0;
    int32_t baseline_trials = 0;
    for (Candidate& candidate : candidates_) {
      const int32_t rounds =
          std::min(RoundsWanted(candidate, name_classes), rule_.max_rounds - round_.number);
      if (rounds <= 0) continue;
      running.push_back(&candidate);
      candidate_trials += rounds;
      baseline_trials = std::max(baseline_trials, rounds);
    }
    if (running.empty()) return absl::OkStatus();
    // All stop together. One that stopped alone and went on in a later run would be paired with the
    // baseline's launches of an earlier day.
    gave_up_ = std::ranges::none_of(running, [&](auto* each) { return IsWorthGoingOn(*each); });
    if (gave_up_) return absl::OkStatus();
    const double round_cost = trial_cost_ * static_cast<double>(running.size() + 1);
    const double spent = trials_.TimeSpent();
    const bool has_time = spent < 1 && spent + round_cost <= 1;
    if (refuses_futile_) CR_RETURN_IF_ERROR(CheckTimeSuffices(has_time));
    if (!has_time) return absl::OkStatus();
    trials_.Expect(candidate_trials + baseline_trials + trials_after_);
    CR_RETURN_IF_ERROR(RunRound(running));
  }
}

bool InterleavedRounds::IsWorthGoingOn(const Candidate& candidate) const {
  if (!rule_.gives_up || round_.number < std::max(kRoundsBeforeGivingUp, rule_.min_rounds) ||
      candidate.comparison.verdict != Verdict::kInconclusive) {
    return true;
  }
  return !candidate.fails_often() &&
         IsWithinReach(candidate.comparison, rule_.max_rounds - candidate.rounds_lost);
}

// It judges by the quickest trial, since the first ones fill caches and may verify. Once the rounds
// can give a verdict it refuses nothing, since that would discard the verdict.
absl::Status InterleavedRounds::CheckTimeSuffices(bool can_go_on) const {
  const int32_t fewest = FewestRoundsFor(rule_.comparison.error_rate);
  const int32_t needed = std::max(fewest, rule_.min_rounds);
  const std::vector<Trial>& trials = trials_.history();
  // Where launches fail, the failures are the news.
  const auto is_measured = [](const Trial& trial) { return trial.measurement.has_value(); };
  if (round_.number == 0 || round_.number >= fewest || trials_.TimeSpent() == 0 ||
      !std::ranges::all_of(trials, is_measured)) {
    return absl::OkStatus();
  }
  double spent_s = 0;
  for (const Trial& trial : trials) spent_s += trial.wall_s;
  const double budget_s = spent_s / trials_.TimeSpent();
  const double quickest_s = std::ranges::min_element(trials, {}, &Trial::wall_s)->wall_s;
  const int64_t to_come = (needed - round_.number) * (std::ssize(candidates_) + 1);
  const bool all_verified = round_.verify && round_.number == 1;
  if (can_go_on &&
      (all_verified || spent_s + quickest_s * static_cast<double>(to_come) <= budget_s))
    return absl::OkStatus();
  return InputError(
      "--max-time {:g} cannot give a verdict, which takes at least {} rounds, or about {:.0f} s at "
      "the pace so far; raise it and run the command again with the same -o, which keeps the {}",
      budget_s, needed, std::ceil(spent_s * needed / round_.number),
      Counted(std::ssize(trials), "stored trial"));
}

absl::Status InterleavedRounds::RunRound(const std::vector<Candidate*>& running) {
  std::vector<Variant> variants = {baseline_.variant};
  bool has_newcomer = !baseline_.measured;
  for (const Candidate* candidate : running) {
    variants.push_back(candidate->side.variant);
    has_newcomer |= !candidate->side.measured;
  }
  // All of a round are launched alike, since verifying could warm something up.
  Round round = round_;
  round.verify &= has_newcomer;
  const double spent_before = trials_.TimeSpent();
  CR_ASSIGN_OR_RETURN(const std::vector<Trial> trials, trials_.Run(round, variants));
  trial_cost_ = (trials_.TimeSpent() - spent_before) / static_cast<double>(trials.size());
  ++round_.number;

  const Trial& baseline = trials.front();
  baseline_.Record(baseline);
  for (size_t index = 0; index < running.size(); ++index) {
    Candidate& candidate = *running[index];
    const Trial& trial = trials[index + 1];
    candidate.side.Record(trial);
    CountLaunch(baseline, candidate.baseline_counts);
    CountLaunch(trial, candidate.counts);
    if (baseline.measurement && trial.measurement) {
      if (refuses_futile_ && candidate.launches.empty()) {
        CR_RETURN_IF_ERROR(CheckHadEffect(baseline_.variant, *baseline.measurement,
                                          candidate.side.variant, *trial.measurement));
      }
      candidate.baseline_launches.push_back(*baseline.measurement);
      candidate.launches.push_back(*trial.measurement);
    } else {
      ++candidate.rounds_lost;
    }
    Compare(candidate);
  }
  return absl::OkStatus();
}

int32_t InterleavedRounds::RoundsWanted(const Candidate& candidate, bool name_classes) const {
  if (baseline_.is_given_up() || candidate.side.is_given_up()) return 0;
  const Comparison& comparison = candidate.comparison;
  const auto rounds = static_cast<int32_t>(candidate.launches.size());
  int32_t wanted = 0;
  if (comparison.verdict == Verdict::kInconclusive) {
    wanted = static_cast<int32_t>(MoreRoundsNeeded(comparison).value_or(kMostRounds));
  } else if (name_classes && IsChange(comparison.verdict) && !comparison.classes.empty()) {
    wanted = RoundsToNameClasses(candidate.launches.front(), comparison.rule) - rounds;
  }
  return std::max(wanted, rule_.min_rounds - rounds);
}

void InterleavedRounds::Compare(Candidate& candidate) {
  Comparison& comparison = candidate.comparison;
  comparison = CompareRounds(candidate.baseline_launches, candidate.launches, comparison.rule);
  LaunchModes& modes = comparison.launches ? *comparison.launches : comparison.launches.emplace();
  CopyCounts(candidate.baseline_counts, modes.baseline);
  CopyCounts(candidate.counts, modes.candidate);
  if (modes.only_candidate_breaks() && comparison.verdict != Verdict::kSlower)
    comparison.verdict = Verdict::kInconclusive;
}

Outcome InterleavedRounds::OutcomeOf(const Candidate& candidate) const {
  Outcome outcome{.comparison = candidate.comparison, .rounds = std::ssize(candidate.launches)};
  const auto end_by = [&](Ending ending, const Side& side) {
    outcome.ending = ending;
    outcome.comparison.error = fmt::format("{}: {}", side.variant.name, side.last_failure->error);
  };
  const auto is_at_fault = [&](const Side& side) {
    return side.is_given_up() || (candidate.launches.empty() && side.last_failure);
  };
  // The rounds that were demanded are there to find rare slow launches, so fewer clear no one.
  const int64_t owed = round_.number < rule_.max_rounds ? rule_.min_rounds - outcome.rounds : 0;
  if (owed > 0 && outcome.comparison.verdict != Verdict::kSlower)
    outcome.comparison.verdict = Verdict::kInconclusive;
  if (baseline_.gave_wrong_data() || candidate.side.gave_wrong_data()) {
    end_by(Ending::kWrongData, baseline_.gave_wrong_data() ? baseline_ : candidate.side);
    outcome.comparison.verdict = Verdict::kInconclusive;
  } else if (candidate.comparison.verdict != Verdict::kSlower && candidate.fails_often()) {
    end_by(Ending::kNotMeasured, candidate.side);
    outcome.comparison.verdict = Verdict::kInconclusive;
  } else if (outcome.comparison.verdict != Verdict::kInconclusive) {
    outcome.ending = Ending::kClear;
  } else if (is_at_fault(baseline_) || is_at_fault(candidate.side)) {
    end_by(Ending::kNotMeasured, is_at_fault(candidate.side) ? candidate.side : baseline_);
  } else {
    outcome.ending = round_.number >= rule_.max_rounds ? Ending::kMaxRounds
                     : gave_up_                        ? Ending::kOutOfReach
                                                       : Ending::kTimeBudget;
    outcome.more_rounds = candidate.comparison.verdict == Verdict::kInconclusive
                              ? MoreRoundsNeeded(candidate.comparison)
                              : owed;
    if (outcome.more_rounds) outcome.more_rounds = std::max(*outcome.more_rounds, owed);
  }
  if (candidate.rounds_lost > 0 && !candidate.launches.empty()) {
    const Side& failed = candidate.side.last_failure ? candidate.side : baseline_;
    AddNote(outcome.comparison.notes, NoteCode::kRoundsLost,
            fmt::format("The comparison with {} leaves out {} in which a launch failed, such as "
                        "this one of {}: {}",
                        candidate.side.variant.name, Counted(candidate.rounds_lost, "round"),
                        failed.variant.name, failed.last_failure->error));
  }
  AddAnswer(baseline_.variant.name, candidate.side.variant.name, outcome.comparison);
  outcome.advice = AdviceOn(outcome, rule_);
  return outcome;
}

std::vector<Outcome> InterleavedRounds::Outcomes() const {
  std::vector<Outcome> outcomes;
  for (const Candidate& candidate : candidates_) outcomes.push_back(OutcomeOf(candidate));
  return outcomes;
}

}  // namespace commreplay
