#include "replay/experiment/regress/regress.h"

#include <algorithm>
#include <bit>
#include <map>

#include "fmt/ranges.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/experiment/regress/reproducer.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// For releases that give no verdict. Each takes its share of the error rate, used or not.
constexpr int32_t kSpareSteps = 2;

// The newest release, and then the halvings.
int32_t StepsFor(int32_t releases) {
  return 1 + static_cast<int32_t>(std::bit_width(static_cast<uint32_t>(releases - 1)));
}

int32_t MostStepsFor(int32_t releases) {
  return std::min(releases, StepsFor(releases) + kSpareSteps);
}

// Of the releases between `good` and `slow` that are not in `tried`, the one nearest the middle.
std::optional<int32_t> Middle(int32_t good, int32_t slow,
                              const std::map<int32_t, InterleavedRounds>& tried) {
  const auto distance = [&](int32_t index) { return std::abs(2 * index - good - slow); };
  std::optional<int32_t> best;
  for (int32_t index = good + 1; index < slow; ++index) {
    if (!tried.contains(index) && (!best || distance(index) < distance(*best))) best = index;
  }
  return best;
}

std::string WhyNoVerdict(std::span<const Outcome> outcomes, const std::string& release) {
  const auto tried = std::ranges::find(
      outcomes, release, [](const Outcome& each) { return each.comparison.candidate; });
  if (tried == outcomes.end()) return "not tried";
  if (tried->ending == Ending::kWrongData) return "wrong data";
  return tried->ending == Ending::kNotMeasured ? "not measured" : "inconclusive";
}

std::string BisectionAnswer(std::span<const std::string> suspects,
                            std::span<const Outcome> outcomes) {
  const Outcome& newest = outcomes.back();
  const std::string& baseline = newest.comparison.baseline;
  if (suspects.empty()) {
    return fmt::format(
        "The newest release, {}, {} {}, so nothing was bisected.", newest.comparison.candidate,
        newest.ending == Ending::kClear ? "is not slower than" : "has no verdict against",
        baseline);
  }
  if (suspects.size() == 1) {
    return fmt::format("The first release that is slower than {} is {}.", baseline,
                       suspects.front());
  }
  std::vector<std::string> open;
  for (const std::string& release : suspects.first(suspects.size() - 1))
    open.push_back(fmt::format("{} ({})", release, WhyNoVerdict(outcomes, release)));
  return fmt::format(
      "The first release that is slower than {0} is one of the {1} from {2} to {3}. {3} is "
      "slower; there is no verdict on {4}.",
      baseline, suspects.size(), suspects.front(), suspects.back(), fmt::join(open, ", "));
}

// Finds the first of the releases that is slower than the baseline, given that those after it are
// too. The newest is tried first. One without a verdict is stepped around. The error rate is for
// all the steps together.
absl::Status Bisect(Trials& trials, const RegressDesign& design, Regression& regression) {
  const std::span<const Variant> releases = design.candidates;
  const auto count = static_cast<int32_t>(releases.size());
  const int32_t most_steps = MostStepsFor(count);
  const StoppingRule step_rule = SharedAmong(design.rule, most_steps);
  const int64_t trials_in_a_step = int64_t{2} * FewestRoundsFor(step_rule.comparison.error_rate);

  std::map<int32_t, InterleavedRounds> tried;
  // The baseline stands before the first release.
  int32_t good = -1;
  std::optional<int32_t> slow;
  std::optional<int32_t> next = count - 1;
  while (next && std::ssize(tried) < most_steps) {
    const Round round{.stage = fmt::format("bisect-{}", *next + 1), .verify = design.verify};
    InterleavedRounds& rounds = tried
                                    .try_emplace(*next, trials, round, design.baseline,
                                                 releases.subspan(*next, 1), step_rule)
                                    .first->second;
    // Later steps only narrow the answer that the first gives.
    if (design.refuses_futile && tried.size() == 1) rounds.RefuseFutileRounds();
    rounds.set_trials_after(trials_in_a_step *
                            std::max<int64_t>(StepsFor(count) - std::ssize(tried), 0));
    CR_RETURN_IF_ERROR(rounds.RunToVerdicts());
    const Outcome outcome = rounds.Outcomes().front();
    if (outcome.comparison.verdict == Verdict::kSlower) {
      slow = next;
    } else if (outcome.ending == Ending::kClear) {
      good = *next;
    }
    if (outcome.ending == Ending::kTimeBudget || rounds.has_lost_baseline()) break;
    if (slow) {
      next = Middle(good, *slow, tried);
    } else {
      // The one before takes the place of a newest release that does not work.
      next =
          !outcome.comparison.error.empty() && *next > 0 ? std::optional(*next - 1) : std::nullopt;
    }
  }

  Bisection& bisection = regression.bisection.emplace();
  if (slow) {
    for (int32_t index = good + 1; index <= *slow; ++index)
      bisection.suspects.push_back(releases[index].name);
    if (*slow == good + 1) bisection.first_slow = releases[*slow].name;
    tried.at(*slow).set_trials_after(0);
    CR_RETURN_IF_ERROR(tried.at(*slow).RunToClasses());
  }
  for (const auto& [index, rounds] : tried)
    regression.outcomes.push_back(rounds.Outcomes().front());
  bisection.answer = BisectionAnswer(bisection.suspects, regression.outcomes);
  return absl::OkStatus();
}

Notes NotesOfCandidates(std::span<const Outcome> outcomes) {
  std::vector<NotesOfVariant> measured;
  for (const Outcome& each : outcomes) {
    if (each.rounds > 0) measured.push_back({each.comparison.candidate, each.comparison.notes});
  }
  return MergeNotes(measured);
}

// The ranks find again what was found before the launch, where the note also names its variants.
void AddNotesOfRanks(const Notes& of_ranks, Notes& notes) {
  for (const Note& note : of_ranks) {
    const auto tells_it = [&](const Note& held) {
      return held.code == note.code && held.message.ends_with(": " + note.message);
    };
    if (std::ranges::none_of(notes, tells_it)) AddNote(notes, note);
  }
}

}  // namespace

// The budget is no part of it: an interval holds however long an experiment is carried on. The
// threshold is, or a candidate that it had stopped would be paired with old baseline launches. So
// is the least number of rounds, where candidates share those launches.
std::string DefinitionOf(const RegressDesign& design) {
  std::string text = fmt::format("regress {} {} {}\n{}: {}", design.bisect, design.verify,
                                 design.rule.comparison.threshold, design.baseline.name,
                                 DefaultName(design.baseline));
  for (const Variant& variant : design.candidates)
    text += fmt::format("\n{}: {}", variant.name, DefaultName(variant));
  const StoppingRule& rule = design.rule;
  if (rule.min_rounds > 0 && design.candidates.size() > 1 && !design.bisect) {
    text += rule.min_rounds == rule.max_rounds ? "\nall rounds"
                                               : fmt::format("\n{} rounds", rule.min_rounds);
  }
  return text;
}

int32_t FewestRoundsFor(const RegressDesign& design) {
  const auto count = static_cast<int32_t>(design.candidates.size());
  const StoppingRule shared = SharedAmong(design.rule, design.bisect ? MostStepsFor(count) : count);
  return FewestRoundsFor(shared.comparison.error_rate);
}

int32_t RoundsToSeeSlowLaunch(const LaunchModes& modes) {
  const SideLaunches& side = modes.candidate;
  return side.slow == 0 ? 0 : static_cast<int32_t>(3 * side.compared / side.slow);
}

Verdict OverallVerdict(std::span<const Outcome> outcomes) {
  for (const Verdict verdict : {Verdict::kSlower, Verdict::kInconclusive, Verdict::kFaster}) {
    const auto has_it = [&](const Outcome& each) { return each.comparison.verdict == verdict; };
    if (std::ranges::any_of(outcomes, has_it)) return verdict;
  }
  return Verdict::kSame;
}

absl::StatusOr<Regression> Regress(Trials& trials, const RegressDesign& design,
                                   const CheckedJob& job, Pace pace, Notes notes) {
  Regression regression{.rule = design.rule,
                        .verify = design.verify,
                        .baseline = WithoutSecrets(design.baseline),
                        .notes = std::move(notes)};
  for (const Variant& each : design.candidates)
    regression.candidates.push_back(WithoutSecrets(each));
  if (design.bisect) {
    CR_RETURN_IF_ERROR(Bisect(trials, design, regression));
  } else {
    InterleavedRounds rounds(trials, {.stage = "compare", .verify = design.verify}, design.baseline,
                             design.candidates, design.rule);
    if (design.refuses_futile) rounds.RefuseFutileRounds();
    CR_RETURN_IF_ERROR(rounds.RunToClasses());
    regression.outcomes = rounds.Outcomes();
  }
  regression.verdict = OverallVerdict(regression.outcomes);
  AddNotesOfRanks(NotesOfCandidates(regression.outcomes), regression.notes);
  // The baseline is described even if no candidate finished a round.
  if (std::ranges::all_of(regression.outcomes,
                          [](const Outcome& each) { return each.rounds == 0; })) {
    for (const Trial& trial : trials.history()) {
      if (!trial.measurement) continue;
      Notes of_launch;
      AddNotesOfLaunches({&*trial.measurement, 1}, of_launch);
      AddNotesOfRanks(of_launch, regression.notes);
      break;
    }
  }
  if (const Comparison* slower = ToReproduce(regression); slower && design.wants_reproducer) {
    const Variant& candidate =
        *std::ranges::find(design.candidates, slower->candidate, &Variant::name);
    StoppingRule rule = design.rule;
    // A try that ended at `same` before its first slow launch would miss what it is to show.
    rule.min_rounds = slower->by_mean ? RoundsToSeeSlowLaunch(*slower->launches) : 0;
    CR_ASSIGN_OR_RETURN(regression.reproducer,
                        FindReproducer(trials, design.baseline, candidate,
                                       ExcerptsOf(job, pace, slower->classes), rule));
  }
  regression.trials = trials.history();
  return regression;
}

}  // namespace commreplay
