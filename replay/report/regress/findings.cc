#include "replay/report/regress/findings.h"

#include <algorithm>
#include <cmath>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

std::string WhyNoVerdict(const Regression& regression, const Variant& release) {
  const auto tried = std::ranges::find(regression.outcomes, release.name,
                                       [](const Outcome& each) { return each.candidate.name; });
  if (tried == regression.outcomes.end()) return "not tried";
  if (tried->ending == Ending::kWrongData) return "wrong data";
  return tried->ending == Ending::kNotMeasured ? "not measured" : "inconclusive";
}

std::string WhatCameOf(const Outcome& outcome) {
  if (!outcome.failure.empty()) return "could not be measured";
  if (outcome.ending == Ending::kTimeBudget) return "the time budget ran out";
  return std::string(Name(outcome.comparison.verdict));
}

// An interval would have to be narrower than this share of the threshold to leave its edge out.
bool IsNearThreshold(const Comparison& comparison) {
  constexpr double kNear = 0.25;
  const double threshold = comparison.rule.threshold;
  return std::abs(std::abs(comparison.step->ratio - 1) - threshold) < kNear * threshold;
}

}  // namespace

NamedComparison Named(const Regression& regression, const Outcome& outcome) {
  return {.baseline = regression.design.baseline.name,
          .candidate = outcome.candidate.name,
          .comparison = outcome.comparison,
          .error = outcome.failure.empty() ? std::nullopt : std::optional(outcome.failure)};
}

std::vector<NamedComparison> NamedComparisons(const Regression& regression) {
  std::vector<NamedComparison> named;
  for (const Outcome& outcome : regression.outcomes) named.push_back(Named(regression, outcome));
  return named;
}

std::string BisectionAnswer(const Regression& regression) {
  if (!regression.design.bisect) return "";
  const std::string& baseline = regression.design.baseline.name;
  const std::vector<Variant>& suspects = regression.suspects;
  if (suspects.empty()) {
    const Outcome& newest = regression.outcomes.back();
    return fmt::format(
        "The newest release, {}, {} {}, so nothing was bisected.", newest.candidate.name,
        newest.ending == Ending::kClear ? "is not slower than" : "has no verdict against",
        baseline);
  }
  if (suspects.size() == 1) {
    return fmt::format("The first release that is slower than {} is {}.", baseline,
                       suspects.front().name);
  }
  std::vector<std::string> open;
  for (const Variant& release : std::span(suspects).first(suspects.size() - 1))
    open.push_back(fmt::format("{} ({})", release.name, WhyNoVerdict(regression, release)));
  return fmt::format(
      "The first release that is slower than {0} is one of the {1} from {2} to {3}. {3} is "
      "slower; there is no verdict on {4}.",
      baseline, suspects.size(), suspects.front().name, suspects.back().name,
      fmt::join(open, ", "));
}

std::string ReproducerAnswer(const Regression& regression) {
  if (!regression.reproducer) return "";
  const auto& [tries, file] = *regression.reproducer;
  if (file.empty()) {
    std::vector<std::string> tried;
    for (const ReproducerTry& each : tries)
      tried.push_back(fmt::format("{} ({})", each.contents, WhatCameOf(each.outcome)));
    return fmt::format(
        "No reproducer is written, because none was confirmed to be slower. Tried: {}. For a bug "
        "report, commreplay convert writes the whole job as one file.",
        fmt::join(tried, "; "));
  }
  const ReproducerTry& last = tries.back();
  const Comparison& comparison = last.outcome.comparison;
  return fmt::format(
      "{} ({}, {}) holds {}. With {} it is slower too: {} ({}) in {}. Attach it to a bug report, "
      "with the command that shows it:",
      kReproducerName, FormatBytes(Bytes(std::ssize(file))), Counted(last.calls, "call"),
      last.contents, last.outcome.candidate.name, FormatChange(comparison.step->ratio),
      FormatInterval(*comparison.step), Counted(std::ssize(comparison.baseline_us), "fresh round"));
}

std::string AdviceOn(const Outcome& outcome) {
  if (outcome.ending != Ending::kMaxRounds && outcome.ending != Ending::kTimeBudget) return "";
  const Comparison& comparison = outcome.comparison;
  const std::string_view flag =
      outcome.ending == Ending::kMaxRounds ? "--max-rounds" : "--max-time";
  const std::string stop = fmt::format("For {}, {} was reached after {}", outcome.candidate.name,
                                       flag, Counted(std::ssize(comparison.baseline_us), "round"));
  if (!comparison.step || !comparison.step->low || !comparison.step->high) {
    return fmt::format(
        "{}, and a verdict takes at least {}. Raise {} and run it again in the same folder, which "
        "keeps the trials.",
        stop, FewestRoundsFor(comparison.rule.error_rate), flag);
  }
  if (IsNearThreshold(comparison)) {
    return fmt::format(
        "{}. Its change is close to the threshold, so a verdict may take very many. Judge by the "
        "interval, or raise {}.",
        stop, flag);
  }
  return fmt::format(
      "{}. To narrow the interval, raise {} and run it again in the same folder, which keeps the "
      "trials. More --iterations, or hosts that nothing else uses, make launches steadier.",
      stop, flag);
}

}  // namespace commreplay
