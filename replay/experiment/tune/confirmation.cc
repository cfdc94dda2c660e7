#include "replay/experiment/tune/confirmation.h"

#include <algorithm>
#include <array>
#include <vector>

#include "fmt/format.h"
#include "replay/analysis/comparison/slow_launches.h"
#include "replay/experiment/trials/digest.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Launches that are slow for the candidate, and still beat the default, are no risk.
bool OnlyCandidateIsSlow(const Comparison& comparison) {
  const std::optional<LaunchModes>& modes = comparison.launches;
  return modes && modes->slow_on_one_side() && modes->candidate.slow_us > modes->baseline.usual_us;
}

// So few rounds cannot tell how often slow launches come, or how slow they get, so no gain makes up
// for them.
Comparison CompareForAdvice(std::span<const Measurement> of_default,
                            std::span<const Measurement> of_candidate, const ComparisonRule& rule) {
  Comparison comparison = CompareRounds(of_default, of_candidate, rule);
  if (comparison.verdict == Verdict::kFaster && OnlyCandidateIsSlow(comparison))
    comparison.verdict = Verdict::kInconclusive;
  return comparison;
}

// Giving up early can only lose a gain, never claim a false one. It goes by the usual launch, since
// a slow one may yet turn out to be the machine's doing.
bool IsSettled(const Comparison& comparison) {
  if (comparison.verdict != Verdict::kInconclusive) return true;
  const std::optional<LaunchModes>& modes = comparison.launches;
  return modes && modes->usual.low && modes->usual.ratio > 1 - comparison.rule.threshold;
}

std::string DescribeGain(const Confirmation& confirmation) {
  if (confirmation.fault) return confirmation.fault->first_line();
  const std::optional<Comparison>& comparison = confirmation.comparison;
  if (!comparison || !comparison->step) return "the default failed in every round";
  const std::string slow =
      OnlyCandidateIsSlow(*comparison)
          ? fmt::format(", but {}, and none of the default's",
                        DescribeSlowLaunches("candidate", comparison->launches->candidate))
          : "";
  return fmt::format("the step of {} changes by {}{} ({} at {:g}% confidence, {}){}",
                     FormatMicros(comparison->baseline_median_us.value_or(0)),
                     FormatChange(comparison->step->ratio),
                     comparison->by_mean ? " in the mean" : "", FormatInterval(*comparison->step),
                     100 * (1 - comparison->rule.error_rate),
                     Counted(std::ssize(comparison->baseline_us), "fresh round"), slow);
}

Confirmation Answered(Confirmation confirmation) {
  confirmation.answer = DescribeGain(confirmation);
  return confirmation;
}

}  // namespace

int32_t TrialsToConfirm(const ConfirmOptions& options) {
  return 1 + 2 * std::min(options.most_rounds, FewestRoundsFor(options.rule.error_rate) * 3 / 2);
}

absl::StatusOr<Confirmation> Confirm(const Variant& candidate, const std::string& suffix,
                                     const ConfirmOptions& options, Trials& trials) {
  // A resumed search may end with another leader. Its launches must not be paired with the
  // default's from an earlier day, so each candidate has stages of its own.
  const std::string label = fmt::format("-{:.8}{}", DigestOf(candidate.name), suffix);
  Confirmation confirmation = {.variant = candidate};
  trials.Expect(TrialsToConfirm(options));
  CR_ASSIGN_OR_RETURN(const std::vector<Trial> check,
                      trials.Run({.stage = "verify" + label, .verify = true}, {&candidate, 1}));
  confirmation.fault = FaultOf(check.front(), candidate);
  if (confirmation.fault) return Answered(std::move(confirmation));
  confirmation.verified = true;

  const std::array sides = {Variant{.name = kDefaultVariant}, candidate};
  const int32_t fewest = FewestRoundsFor(options.rule.error_rate);
  std::vector<Measurement> of_default;
  std::vector<Measurement> of_candidate;
  for (int32_t round = 0; round < std::max(options.most_rounds, fewest); ++round) {
    confirmation.out_of_time = round >= fewest && trials.TimeSpent() >= 1;
    if (confirmation.out_of_time) break;
    trials.Expect(std::max(TrialsToConfirm(options) - 1 - 2 * round, 2));
    CR_ASSIGN_OR_RETURN(const std::vector<Trial> pair,
                        trials.Run({.stage = "confirm" + label, .number = round}, sides));
    confirmation.fault = FaultOf(pair[1], candidate);
    if (confirmation.fault) {
      confirmation.comparison.reset();
      break;
    }
    const std::optional<Measurement>& standard = pair[0].measurement;
    const std::optional<Measurement>& own = pair[1].measurement;
    if (!standard || !own) continue;
    of_default.push_back(*standard);
    of_candidate.push_back(*own);
    confirmation.comparison = CompareForAdvice(of_default, of_candidate, options.rule);
    if (IsSettled(*confirmation.comparison)) break;
  }
  return Answered(std::move(confirmation));
}

}  // namespace commreplay
