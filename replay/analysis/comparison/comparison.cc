#include "replay/analysis/comparison/comparison.h"

#include <algorithm>

#include "fmt/format.h"
#include "replay/analysis/comparison/circumstances.h"
#include "replay/analysis/comparison/class_changes.h"
#include "replay/analysis/option_words.h"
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

}  // namespace

std::string_view Name(Method method) {
  return WordFor(method, {"paired", "rank_sum", "allowance", "identical"});
}

Comparison CompareRounds(std::span<const Measurement> baseline,
                         std::span<const Measurement> candidate, const ComparisonRule& rule) {
  const size_t rounds = std::min(baseline.size(), candidate.size());
  baseline = baseline.first(rounds);
  candidate = candidate.first(rounds);
  Comparison comparison{.rule = rule};
  if (rounds == 0) return comparison;
  bool steps_took_time = true;
  for (size_t round = 0; round < rounds; ++round) {
    comparison.baseline_us.push_back(baseline[round].step_us);
    comparison.candidate_us.push_back(candidate[round].step_us);
    steps_took_time &= baseline[round].step_us > 0 && candidate[round].step_us > 0;
  }
  if (steps_took_time) {
    comparison.step =
        EstimatePairedRatio(comparison.baseline_us, comparison.candidate_us, rule.error_rate);
    comparison.verdict = VerdictOn(*comparison.step, rule.threshold);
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
  AddCircumstances(baseline, candidate, comparison);
  return comparison;
}

int32_t RoundsToNameClasses(const Measurement& launch, const ComparisonRule& rule) {
  const size_t timed = std::ranges::count_if(
      launch.classes, [](const ClassTime& time) { return time.transfer_us > 0; });
  const size_t tested = std::clamp<size_t>(timed, 1, kMostTestedClasses);
  return FewestRoundsFor(rule.error_rate / static_cast<double>(tested));
}

}  // namespace commreplay
