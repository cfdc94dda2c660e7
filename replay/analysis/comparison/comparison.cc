#include "replay/analysis/comparison/comparison.h"

#include <algorithm>
#include <cmath>

#include "fmt/format.h"
#include "replay/analysis/comparison/class_changes.h"
#include "replay/analysis/comparison/slow_launches.h"
#include "replay/analysis/statistics.h"
#include "replay/os/failure.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

void NoteTooFewRounds(const Measurement& launch, Comparison& comparison) {
  const int64_t rounds = std::ssize(comparison.baseline_us);
  const auto note = [&](std::string_view purpose, int32_t needed) {
    if (rounds >= needed) return false;
    AddNote(comparison.notes, NoteCode::kTooFewRounds,
            fmt::format("Too few rounds {}: it takes at least {}, and {} ran.", purpose, needed,
                        rounds));
    return true;
  };
  if (note("for a verdict", FewestRoundsFor(comparison.rule.error_rate))) return;
  note("to name the calls that changed", RoundsToNameClasses(launch, comparison.rule));
}

// "the step changes by +12.0% (95% interval +9.1% to +15.0%)".
std::string Evidence(const Comparison& comparison, const RatioEstimate& step) {
  const std::string change =
      fmt::format("the {} changes by {}{}", comparison.quantity, FormatChange(step.ratio),
                  comparison.by_mean ? " in the mean" : "");
  if (!step.low || !step.high) return change + ", from too few launches for an interval";
  if (comparison.method == Method::kAllowance) {
    return fmt::format("{} ({}, allowing {} for noise between launches)", change,
                       FormatInterval(step), FormatFraction(comparison.rule.launch_noise));
  }
  return fmt::format("{} ({} interval {})", change, FormatFraction(1 - comparison.rule.error_rate),
                     FormatInterval(step));
}

std::string DescribeParts(const RecordingChanges& changes) {
  const std::optional<StepParts> change = changes.Change();
  if (!change) return "";
  const std::string transfer = FormatTimeChange(change->transfer_us);
  return fmt::format(" Of its {}, compute has {}, {} and idle time {}.",
                     FormatTimeChange(change->step_us()), FormatTimeChange(change->compute_us),
                     change->wait_us
                         ? fmt::format("exposed transfer {}, waiting {}", transfer,
                                       FormatTimeChange(*change->wait_us))
                         : fmt::format("exposed transfer with its waiting {},", transfer),
                     FormatTimeChange(change->idle_us));
}

// For the large rows of a sweep, which can change clearly where the mean of all does not.
std::string DescribeChangedRows(const Comparison& comparison) {
  const Verdict of_mean = VerdictOn(*comparison.step, comparison.rule.threshold);
  if (comparison.quantity == "step" || of_mean == Verdict::kSlower || of_mean == Verdict::kFaster)
    return "";
  const auto explains = [&](const ClassChange& row) {
    return row.changed && (comparison.verdict != Verdict::kSlower || row.estimate.ratio > 1);
  };
  const auto most = std::ranges::find_if(comparison.classes, explains);
  if (most == comparison.classes.end()) return "";
  return fmt::format(" Of the single rows, {} clearly changed, such as {} of {} by {}.",
                     std::ranges::count_if(comparison.classes, &ClassChange::changed),
                     Name(most->id.kind), FormatBytes(most->id.size),
                     FormatChange(most->estimate.ratio));
}

// What the interval alone does not tell, as sentences that each start with a space.
std::string Caveats(const Comparison& comparison) {
  if (comparison.recordings) return DescribeParts(*comparison.recordings);
  std::string text = DescribeChangedRows(comparison);
  if (!comparison.launches) return text;
  const LaunchModes& modes = *comparison.launches;
  const SideLaunches& candidate = modes.candidate;
  if (comparison.by_mean) {
    text += fmt::format(" The usual launch changes by {}", FormatChange(modes.usual.ratio));
    text += modes.baseline.slow + candidate.slow == 0
                ? "."
                : fmt::format(
                      ", and {} of the candidate's launches and {} of the baseline's were slow.",
                      FormatRate(candidate.slow, candidate.compared),
                      FormatRate(modes.baseline.slow, modes.baseline.compared));
  }
  if (candidate.hung > 0) {
    text +=
        fmt::format(" The candidate hung in {} of {} launches.", candidate.hung, candidate.tried);
  }
  if (candidate.failed > 0) {
    text += fmt::format(" The candidate failed in {} of {} launches, and the baseline in {}.",
                        candidate.failed, candidate.tried, modes.baseline.failed);
  }
  if (comparison.verdict == Verdict::kSame) {
    text += fmt::format(" Its {} launches cannot rule out that up to {:.0f}% of launches are slow.",
                        candidate.compared, std::ceil(100 * modes.highest_slow_rate));
  }
  return text;
}

std::string AnswerOf(const Comparison& comparison) {
  const std::string& baseline = comparison.baseline;
  const std::string& candidate = comparison.candidate;
  if (!comparison.error.empty())
    return fmt::format("{} could not be compared with {}: {}", candidate, baseline,
                       OnOneLine(comparison.error));
  if (!comparison.step && comparison.recordings) {
    return fmt::format(
        "Only the calls of {} and {} are compared, since a verdict needs the profiled steps of "
        "both.",
        baseline, candidate);
  }
  if (!comparison.step) {
    return fmt::format("Nothing was measured that compares {} with {}.", candidate, baseline);
  }
  if (comparison.method == Method::kIdentical) {
    return fmt::format("{} is the same as {}: they hold the same launches.", candidate, baseline);
  }
  const std::string threshold = FormatFraction(comparison.rule.threshold);
  const std::string evidence = Evidence(comparison, *comparison.step) + "." + Caveats(comparison);
  if (comparison.verdict == Verdict::kInconclusive) {
    return fmt::format("Whether {} differs from {} by more than {} is inconclusive: {}", candidate,
                       baseline, threshold, evidence);
  }
  if (comparison.verdict == Verdict::kSame) {
    return fmt::format("{} is the same as {}, within {}: {}", candidate, baseline, threshold,
                       evidence);
  }
  return fmt::format("{} is {} than {} by more than {}: {}", candidate, Name(comparison.verdict),
                     baseline, threshold, evidence);
}

}  // namespace

Comparison CompareRounds(std::span<const Measurement> baseline,
                         std::span<const Measurement> candidate, const ComparisonRule& rule) {
  const size_t rounds = std::min(baseline.size(), candidate.size());
  baseline = baseline.first(rounds);
  candidate = candidate.first(rounds);
  Comparison comparison{.rule = rule};
  if (rounds == 0) return comparison;
  AddStepTimes(baseline, candidate, comparison);
  if (std::ranges::min(comparison.baseline_us) > 0 &&
      std::ranges::min(comparison.candidate_us) > 0) {
    comparison.step =
        EstimatePairedRatio(comparison.baseline_us, comparison.candidate_us, rule.error_rate);
    JudgeStep(comparison);
  } else {
    AddNote(comparison.notes, NoteCode::kEmptyStep, "A step took no time, so steps have no ratio.");
  }
  NoteTooFewRounds(baseline.front(), comparison);
  const auto estimate = [](const ClassSeries& series, double error_rate) {
    return EstimatePairedRatio(series.baseline_us, series.candidate_us, error_rate);
  };
  if (const auto total = AddClassChanges(baseline, candidate, estimate, comparison)) {
    comparison.transfer = estimate(*total, rule.error_rate);
  }
  AddEnvironmentAndNotes(baseline, candidate, comparison);
  return comparison;
}

int32_t RoundsToNameClasses(const Measurement& launch, const ComparisonRule& rule) {
  const size_t timed = std::ranges::count_if(
      launch.classes, [](const ClassTime& time) { return time.transfer_us > 0; });
  const size_t tested = std::clamp<size_t>(timed, 1, kMostTestedClasses);
  return FewestRoundsFor(rule.error_rate / static_cast<double>(tested));
}

void AddStepTimes(std::span<const Measurement> baseline, std::span<const Measurement> candidate,
                  Comparison& comparison) {
  for (const Measurement& launch : baseline) comparison.baseline_us.push_back(launch.step_us);
  for (const Measurement& launch : candidate) comparison.candidate_us.push_back(launch.step_us);
  comparison.baseline_median_us = Median(comparison.baseline_us);
  comparison.candidate_median_us = Median(comparison.candidate_us);
}

void JudgeIdentical(Comparison& comparison) {
  comparison.method = Method::kIdentical;
  comparison.verdict = Verdict::kSame;
  comparison.step = RatioEstimate();
  AddNote(comparison.notes, NoteCode::kComparedWithItself,
          "A result was compared with itself, which shows nothing about noise or change.");
}

void AddAnswer(const std::string& baseline, const std::string& candidate, Comparison& comparison) {
  comparison.baseline = baseline;
  comparison.candidate = candidate;
  comparison.answer = AnswerOf(comparison);
}

}  // namespace commreplay
