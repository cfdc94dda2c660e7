#include "replay/experiment/regress/reach.h"

#include <algorithm>
#include <cmath>

#include "fmt/format.h"
#include "replay/analysis/comparison/ratio.h"
#include "replay/analysis/comparison/slow_launches.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr double kNever = HUGE_VAL;
// A confidence sequence reaches about three standard errors each way.
constexpr double kStandardError = 1.0 / 3;

// The factors by which the rounds must grow, since an interval narrows with their square root.
struct Growth {
  double to_change = kNever;
  double to_same = kNever;
};

// `hope` is the part of the interval's half by which the estimate is taken to move. A change
// must be `over_noise` times the longer half.
Growth GrowthFor(const RatioEstimate& estimate, double threshold, double over_noise, double hope) {
  if (!estimate.low || !estimate.high) return {};
  const double centre = std::log(estimate.ratio);
  const double below = centre - std::log(*estimate.low);
  const double above = std::log(*estimate.high) - centre;
  const double top = std::log1p(threshold);
  const double bottom = std::log1p(-threshold);
  const auto to_fit = [](double half, double room) {
    return room > 0 ? std::pow(half / room, 2) : kNever;
  };
  const double move = hope * (below + above) / 2;
  const double nearer = centre - std::clamp(centre, -move, move);
  const auto to_clear = [&](double half, double change, double least) {
    return std::max(to_fit(half, change + hope * half - least),
                    to_fit(over_noise * std::max(below, above), change + hope * half));
  };
  return {.to_change = std::min(to_clear(below, centre, top), to_clear(above, -centre, -bottom)),
          .to_same = std::max(to_fit(above, top - nearer), to_fit(below, nearer - bottom))};
}

// Until the side with fewer slow launches has caught up, if they are the machine's doing.
double GrowthToEvenOut(const LaunchModes& modes) {
  const int64_t slow = modes.baseline.slow + modes.candidate.slow;
  const int64_t lead = std::abs(modes.baseline.slow - modes.candidate.slow);
  return lead == 0 ? 2 : 1 + 2 * static_cast<double>(lead) / static_cast<double>(slow);
}

// Only hangs or other failures keep such a comparison from its verdict.
bool IsClearButForFailures(const Comparison& comparison) {
  const std::optional<LaunchModes>& modes = comparison.launches;
  return modes && modes->only_candidate_breaks() && comparison.step &&
         comparison.step->high <= 1 + comparison.rule.threshold &&
         VerdictOn(*comparison.step, comparison.rule.threshold) != Verdict::kInconclusive;
}

double RoundsForVerdict(const Comparison& comparison, double hope) {
  const auto rounds = static_cast<double>(comparison.baseline_us.size());
  const int32_t fewest = FewestRoundsFor(comparison.rule.error_rate);
  if (rounds < fewest) return fewest;
  if (!comparison.step || !comparison.launches || IsClearButForFailures(comparison)) return kNever;
  const LaunchModes& modes = *comparison.launches;
  const Growth usual =
      GrowthFor(modes.usual, comparison.rule.threshold, kLeastChangeOverNoise, hope);
  double growth = std::min(usual.to_change, usual.to_same);
  if (comparison.by_mean) growth = std::max(growth, GrowthToEvenOut(modes));
  // A stall fades from the mean as rounds are added.
  RatioEstimate faded = modes.mean;
  faded.ratio = std::clamp(RatioWithShortStalls(comparison), faded.low.value_or(0),
                           faded.high.value_or(kNever));
  for (const RatioEstimate& mean : {modes.mean, faded})
    growth = std::min(growth, GrowthFor(mean, comparison.rule.threshold, 0, hope).to_change);
  return std::max(std::ceil(rounds * growth), rounds + 1);
}

}  // namespace

std::optional<int64_t> MoreRoundsNeeded(const Comparison& comparison) {
  const double needed = RoundsForVerdict(comparison, 0);
  if (needed > kMostRounds) return std::nullopt;
  return static_cast<int64_t>(needed) - std::ssize(comparison.baseline_us);
}

bool IsWithinReach(const Comparison& comparison, int64_t rounds) {
  return RoundsForVerdict(comparison, kStandardError) <= static_cast<double>(rounds);
}

std::string AdviceOn(const Outcome& outcome, const StoppingRule& rule) {
  const Ending ending = outcome.ending;
  if (ending != Ending::kMaxRounds && ending != Ending::kTimeBudget &&
      ending != Ending::kOutOfReach) {
    return "";
  }
  const Comparison& comparison = outcome.comparison;
  const bool is_fixed = !rule.gives_up && rule.min_rounds == rule.max_rounds;
  const std::string_view flag = ending == Ending::kTimeBudget ? "--max-time"
                                : is_fixed                    ? "--rounds"
                                                              : "--max-rounds";
  const std::string stop =
      fmt::format("For {}, {} after {}.", comparison.candidate,
                  ending == Ending::kOutOfReach ? "no verdict was within reach"
                                                : fmt::format("{} was reached", flag),
                  Counted(outcome.rounds, "round"));
  if (IsClearButForFailures(comparison)) {
    return fmt::format(
        "{} Only the candidate {}, so its other launches do not clear it. See trials.log for where "
        "it stopped.",
        stop, comparison.launches->only_candidate_hung() ? "hung" : "failed");
  }
  constexpr std::string_view kSteadier =
      "More --iterations, or hosts that nothing else uses, make launches steadier.";
  if (!outcome.more_rounds) {
    return fmt::format(
        "{} A verdict would take over {} rounds, because the change is too close to the threshold "
        "for this much noise. Judge by the interval. {}",
        stop, kMostRounds, kSteadier);
  }
  const bool has_interval = outcome.rounds >= FewestRoundsFor(comparison.rule.error_rate);
  return fmt::format(
      "{} A verdict needs {} {}. Raise {} and run it again in the same folder, which keeps the "
      "trials.{}",
      stop, has_interval ? "about" : "at least", Counted(*outcome.more_rounds, "more round"), flag,
      has_interval ? fmt::format(" {}", kSteadier) : "");
}

}  // namespace commreplay
