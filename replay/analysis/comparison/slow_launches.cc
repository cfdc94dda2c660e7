#include "replay/analysis/comparison/slow_launches.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "fmt/format.h"
#include "replay/analysis/comparison/ratio.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// With fewer stored launches a side, the mean's interval would be too wide to decide anything, so
// the rank-sum test keeps the whole error rate.
constexpr size_t kFewestUnpairedForMean = 20;

// Not the median, since half of a few launches can be slow.
double UsualTime(const std::vector<double>& times) { return Quantile(times, 0.25).value(); }

// `partners` are the other side's launches in the same rounds, if there were rounds. What slows
// both launches of a round is the machine's doing.
SideLaunches ModesOf(const std::vector<double>& times, const std::vector<double>* partners) {
  const double usual_us = UsualTime(times);
  const double partners_usual_us = partners != nullptr ? UsualTime(*partners) : 0;
  std::vector<double> usual;
  std::vector<double> slow;
  for (size_t index = 0; index < times.size(); ++index) {
    const double machine = partners != nullptr ? (*partners)[index] / partners_usual_us : 1;
    const bool is_slow = times[index] >= kSlowFactor * usual_us * std::max(machine, 1.0);
    (is_slow ? slow : usual).push_back(times[index]);
  }
  return {.tried = std::ssize(times),
          .compared = std::ssize(times),
          .slow = std::ssize(slow),
          .usual_us = Median(usual),
          .slow_us = Mean(slow),
          .mean_us = Mean(times)};
}

// Of at most `count` events in `draws`.
double BinomialTail(int64_t count, int64_t draws, double rate) {
  double log_chance = static_cast<double>(draws) * std::log1p(-rate);
  double tail = 0;
  for (int64_t events = 0; events <= count; ++events) {
    tail += std::exp(log_chance);
    log_chance += std::log(static_cast<double>(draws - events) / static_cast<double>(events + 1) *
                           rate / (1 - rate));
  }
  return tail;
}

// Clopper and Pearson's bound. Each count has its own part of the error rate, and the parts add up
// to the whole, so the bound holds however often it is looked at.
double HighestSlowRate(const SideLaunches& side, double error_rate) {
  constexpr double kRatePrecision = 1e-6;
  const double part = error_rate / static_cast<double>((side.slow + 1) * (side.slow + 2));
  double possible = 0;
  double ruled_out = 1;
  while (ruled_out - possible > kRatePrecision) {
    const double middle = (possible + ruled_out) / 2;
    (BinomialTail(side.slow, side.compared, middle) <= part ? ruled_out : possible) = middle;
  }
  return ruled_out;
}

Verdict VerdictOnUsual(const RatioEstimate& usual, const Comparison& comparison) {
  const Verdict verdict = VerdictOn(usual, comparison.rule.threshold);
  if (!IsChange(verdict) || comparison.method != Method::kPaired) return verdict;
  const double noise = std::log(std::max(usual.ratio / *usual.low, *usual.high / usual.ratio));
  return std::abs(std::log(usual.ratio)) >= kLeastChangeOverNoise * noise ? verdict
                                                                          : Verdict::kInconclusive;
}

double MeanWithShortStalls(std::vector<double> times) {
  const double longest_us = kLongestStall * UsualTime(times);
  for (double& time : times) time = std::min(time, longest_us);
  return Mean(times).value();
}

// Neither side has twice as many slow launches as the other, for its number of launches.
bool AreSlowAboutAsOften(const LaunchModes& modes) {
  const auto [fewer, more] = std::minmax({modes.baseline.slow * modes.candidate.compared,
                                          modes.candidate.slow * modes.baseline.compared});
  return more == 0 || more < 2 * fewer;
}

// Whether the launches so far, taken together, bear out a verdict on the usual launch.
bool MeanAgrees(Verdict verdict, const Comparison& comparison, const LaunchModes& modes) {
  const double threshold = comparison.rule.threshold;
  if (verdict == Verdict::kSame) {
    // As one side's stall fades from its mean, that mean passes the other side's, whatever it is.
    return std::abs(modes.mean.ratio - 1) <= threshold &&
           std::abs(RatioWithShortStalls(comparison) - 1) <= threshold &&
           AreSlowAboutAsOften(modes);
  }
  const double ratio =
      modes.candidate.mean_us.value() / MeanWithShortStalls(comparison.baseline_us);
  return verdict == Verdict::kSlower ? ratio > 1 + threshold : ratio < 1 - threshold;
}

void NoteSlowLaunches(const LaunchModes& modes, Notes& notes) {
  if (modes.baseline.slow + modes.candidate.slow == 0) return;
  AddNote(notes, NoteCode::kSlowLaunches,
          fmt::format("Launches fall into two modes: {}, and {}. A job pays for the mean, which "
                      "changes by {}.",
                      DescribeSlowLaunches("candidate", modes.candidate),
                      DescribeSlowLaunches("baseline", modes.baseline),
                      FormatChange(modes.mean.ratio)));
}

LaunchModes LaunchModesOf(const Comparison& comparison, const RatioEstimate& usual) {
  const std::vector<double>& before = comparison.baseline_us;
  const std::vector<double>& after = comparison.candidate_us;
  const double error_rate = comparison.rule.error_rate;
  const bool paired = comparison.method == Method::kPaired;
  LaunchModes modes{.baseline = ModesOf(before, paired ? &after : nullptr),
                    .candidate = ModesOf(after, paired ? &before : nullptr),
                    .usual = usual,
                    .mean = EstimateMeanRatio(before, after, error_rate)};
  modes.highest_slow_rate = HighestSlowRate(modes.candidate, error_rate);
  if (paired) return modes;
  if (std::min(before.size(), after.size()) < kFewestUnpairedForMean) {
    modes.mean = {.ratio = modes.mean.ratio};
  } else {
    modes.usual = EstimateRankSumRatio(before, after, (1 - kShareOfMeanBets) * error_rate).value();
  }
  return modes;
}

}  // namespace

void JudgeStep(Comparison& comparison) {
  const LaunchModes& modes =
      comparison.launches.emplace(LaunchModesOf(comparison, comparison.step.value()));
  NoteSlowLaunches(modes, comparison.notes);
  const RatioEstimate& usual = modes.usual;
  const Verdict on_usual = VerdictOnUsual(usual, comparison);
  const Verdict on_mean = VerdictOn(modes.mean, comparison.rule.threshold);
  const bool is_clear = on_usual != Verdict::kInconclusive;
  if (is_clear && MeanAgrees(on_usual, comparison, modes)) {
    comparison.verdict = on_usual;
  } else {
    comparison.verdict = IsChange(on_mean) ? on_mean : Verdict::kInconclusive;
    const bool misses_mean = modes.mean.ratio < usual.low.value_or(0) ||
                             modes.mean.ratio > usual.high.value_or(HUGE_VAL);
    comparison.by_mean =
        is_clear || IsChange(on_mean) || misses_mean || (usual.low && !AreSlowAboutAsOften(modes));
  }
  comparison.step = comparison.by_mean ? modes.mean : usual;
}

double RatioWithShortStalls(const Comparison& comparison) {
  return MeanWithShortStalls(comparison.candidate_us) / MeanWithShortStalls(comparison.baseline_us);
}

std::string DescribeSlowLaunches(std::string_view side, const SideLaunches& launches) {
  if (launches.slow == 0)
    return fmt::format("none of the {}'s {} was slow", side, launches.compared);
  return fmt::format("{} of the {}'s {} launches ({}) {} slow, at {} against a usual {}",
                     launches.slow, side, launches.compared,
                     FormatRate(launches.slow, launches.compared),
                     launches.slow == 1 ? "was" : "were", FormatMicros(launches.slow_us.value()),
                     FormatMicros(launches.usual_us.value()));
}

}  // namespace commreplay
