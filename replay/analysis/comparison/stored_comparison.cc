#include "replay/analysis/comparison/stored_comparison.h"

#include <algorithm>
#include <utility>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "replay/analysis/comparison/class_changes.h"
#include "replay/analysis/comparison/comparison.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/analysis/comparison/same_calls.h"
#include "replay/analysis/comparison/slow_launches.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Launches = std::vector<StoredLaunch>;
using Iterations = std::vector<std::vector<double>>;

constexpr size_t kMostDifferencesNamed = 4;
// A sweep's time at this size is bandwidth, which varies little between launches.
constexpr Bytes kLeastSteadyRow{16 << 20};
constexpr int64_t kRowsForVerdict = 3;

absl::Status CheckSameWorkload(const StoredLaunch& first, const StoredLaunch& second) {
  std::vector<EnvironmentChange> changes = Differences(first.outline, second.outline);
  if (changes.empty()) changes = Differences(first.workload, second.workload);
  if (changes.empty()) return absl::OkStatus();
  std::vector<std::string> named;
  for (const EnvironmentChange& change : changes) {
    if (named.size() == kMostDifferencesNamed) {
      named.push_back(fmt::format("and {} more", changes.size() - named.size()));
      break;
    }
    named.push_back(fmt::format("{}: {:.60} against {:.60}", change.name,
                                change.baseline.value_or("none"),
                                change.candidate.value_or("none")));
  }
  return InputError(
      "{} and {} are of different workloads ({}), so their times cannot be compared; run the same "
      "trace or sweep, with the same pace and transforms, on both sides",
      first.path, second.path, fmt::join(named, "; "));
}

// No two runs agree to the nanosecond throughout.
bool IsSameLaunch(const StoredLaunch& first, const StoredLaunch& second) {
  return first.measurement.step_us == second.measurement.step_us &&
         first.measurement.step_samples_us == second.measurement.step_samples_us &&
         first.class_samples_us == second.class_samples_us;
}

bool Holds(const Launches& launches, const StoredLaunch& launch) {
  return std::ranges::any_of(launches, [&](const auto& one) { return IsSameLaunch(one, launch); });
}

Launches WithoutRepeats(Launches launches, const Launches& counted, Notes& notes) {
  Launches kept;
  for (StoredLaunch& launch : launches) {
    if (!Holds(kept, launch) && !Holds(counted, launch)) {
      kept.push_back(std::move(launch));
      continue;
    }
    AddNote(notes, NoteCode::kLaunchRepeated,
            fmt::format("{} is a launch that is given twice. It counts once.", launch.path));
  }
  return kept;
}

// Returns whether the sides are the same launches. If not, none is left on both.
bool SeparateSides(Launches& baseline, Launches& candidate, Notes& notes) {
  baseline = WithoutRepeats(std::move(baseline), {}, notes);
  candidate = WithoutRepeats(std::move(candidate), {}, notes);
  Launches& larger = baseline.size() >= candidate.size() ? baseline : candidate;
  const Launches& smaller = &larger == &baseline ? candidate : baseline;
  if (std::ranges::all_of(larger, [&](const auto& one) { return Holds(smaller, one); }))
    return true;
  larger = WithoutRepeats(std::move(larger), smaller, notes);
  return false;
}

// From the launch's own way to make one step of many, to the mean of those that count in `wanted`.
void AverageAgain(const StepAverage& wanted, StoredLaunch& launch) {
  Measurement& measured = launch.measurement;
  for (size_t iteration = 0; iteration < measured.step_samples_us.size(); ++iteration) {
    const auto lengths = [&](const StepAverage& average) {
      std::vector<double> counted;
      for (const StepResult& step : launch.steps) {
        if (!average.counts(step.number) || iteration >= step.samples_us.size()) continue;
        counted.push_back(step.samples_us[iteration]);
      }
      return counted;
    };
    const StepAverage& own = launch.step_average;
    const std::optional<double> factor =
        Ratio(Mean(lengths(wanted)), own.is_median ? Median(lengths(own)) : Mean(lengths(own)));
    if (factor > 0) measured.step_samples_us[iteration] *= *factor;
  }
  measured.step_us = *Median(measured.step_samples_us);
}

// The first release's medians compare with each other, if all the steps make as many calls.
void AverageStepsAlike(Launches& baseline, Launches& candidate, Notes& notes) {
  StepAverage common;
  bool has_medians = false;
  bool needs_means = false;
  for (const Launches* side : {&baseline, &candidate}) {
    for (const StoredLaunch& launch : *side) {
      const StepAverage& average = launch.step_average;
      has_medians |= average.is_median && launch.steps.size() > 1;
      needs_means |= !average.is_median || launch.steps_differ;
      if (!average.left_out.empty()) common.left_out = average.left_out;
    }
  }
  if (!has_medians || !needs_means) return;
  for (Launches* side : {&baseline, &candidate}) {
    for (StoredLaunch& launch : *side) AverageAgain(common, launch);
  }
  AddNote(notes, NoteCode::kStepsAveragedAgain,
          "Some results are from a release that took the median of the steps. All are compared by "
          "the mean, worked out from their stored steps.");
}

Iterations StepIterations(const Launches& launches) {
  Iterations iterations;
  for (const StoredLaunch& launch : launches) {
    iterations.push_back(launch.measurement.step_samples_us);
  }
  return iterations;
}

// Every launch has timed the class.
Iterations ClassIterations(const Launches& launches, const ClassId& id) {
  Iterations iterations;
  for (const auto& launch : launches) {
    const Measurement& measurement = launch.measurement;
    iterations.push_back(
        launch.class_samples_us[FindClass(measurement, id) - measurement.classes.data()]);
  }
  return iterations;
}

// Of all calls together. Every launch has timed some.
Iterations TransferIterations(const Launches& launches) {
  Iterations iterations;
  for (const StoredLaunch& launch : launches) {
    std::vector<double>& totals = iterations.emplace_back();
    for (const std::vector<double>& samples : launch.class_samples_us) AddEach(samples, totals);
  }
  return iterations;
}

std::vector<Measurement> MeasurementsOf(const Launches& launches) {
  std::vector<Measurement> measurements;
  for (const StoredLaunch& launch : launches) measurements.push_back(launch.measurement);
  return measurements;
}

void NoteMethod(Comparison& comparison) {
  const auto note = [&](NoteCode code, std::string message) {
    AddNote(comparison.notes, code, std::move(message));
  };
  if (comparison.method == Method::kAllowance) {
    const size_t before = comparison.baseline_us.size();
    const size_t after = comparison.candidate_us.size();
    note(
        NoteCode::kLaunchNoiseAssumed,
        fmt::format(
            "{} can show only a gross change, since launches differ more than the iterations "
            "within "
            "one. The range is no confidence interval: it is the iterations' spread, widened by an "
            "assumed {:.4g}% (--launch-noise). Four or more launches a side give a real interval.",
            before + after == 2 ? "One launch a side"
                                : fmt::format("{} against {} launches", before, after),
            100 * comparison.rule.launch_noise));
  }
  note(NoteCode::kNotInterleaved,
       "The launches were not interleaved, so a drift of the machine between the sides is not "
       "excluded. The regress command excludes it.");
}

void EstimateStep(const Launches& baseline, const Launches& candidate, Comparison& comparison) {
  const ComparisonRule& rule = comparison.rule;
  comparison.method = Method::kRankSum;
  comparison.step =
      EstimateRankSumRatio(comparison.baseline_us, comparison.candidate_us, rule.error_rate);
  if (!comparison.step) {
    comparison.method = Method::kAllowance;
    RatioEstimate& step = comparison.step.emplace(EstimateRatioWithAllowance(
        StepIterations(baseline), StepIterations(candidate), rule.launch_noise));
    // A long run's step is of all its iterations, and only its spread is of the sample.
    step.ratio = *comparison.candidate_median_us / *comparison.baseline_median_us;
    if (step.low) step.low = std::min(*step.low, step.ratio);
    if (step.high) step.high = std::max(*step.high, step.ratio);
  }
  JudgeStep(comparison);
}

// The many small sizes of a sweep would hide a collapse at its large ones.
bool LargeRowsAreSlower(const Comparison& comparison) {
  int64_t slower = 0;
  double added_us = 0;
  for (const ClassChange& row : comparison.classes) {
    if (row.id.size < kLeastSteadyRow) continue;
    slower += row.estimate.low > 1 + comparison.rule.threshold;
    added_us += row.candidate_us - row.baseline_us;
  }
  return slower >= kRowsForVerdict && added_us > 0;
}

void EstimateClasses(const Launches& baseline, std::span<const Measurement> before,
                     const Launches& candidate, std::span<const Measurement> after,
                     Comparison& comparison) {
  const ComparisonRule& rule = comparison.rule;
  // The allowance has no error rate to divide among the classes. So it may explain a change of the
  // step, but not claim one of its own.
  const bool step_changed =
      comparison.verdict == Verdict::kSlower || comparison.verdict == Verdict::kFaster;
  const auto is_steady_row = [&](const ClassId& id) {
    return baseline.front().is_sweep && id.size >= kLeastSteadyRow;
  };
  bool too_few = false;
  const auto estimate = [&](const ClassSeries& series, double error_rate) {
    const auto ranked = EstimateRankSumRatio(series.baseline_us, series.candidate_us, error_rate);
    if (ranked) return *ranked;
    too_few = true;
    const RatioEstimate range =
        EstimateRatioWithAllowance(ClassIterations(baseline, series.id),
                                   ClassIterations(candidate, series.id), rule.launch_noise);
    return step_changed || is_steady_row(series.id) ? range : RatioEstimate{.ratio = range.ratio};
  };
  const std::optional<ClassSeries> total = AddClassChanges(before, after, estimate, comparison);
  if (!total) return;
  if (baseline.front().is_sweep && !step_changed && LargeRowsAreSlower(comparison))
    comparison.verdict = Verdict::kSlower;
  comparison.transfer =
      EstimateRankSumRatio(total->baseline_us, total->candidate_us, rule.error_rate)
          .value_or(EstimateRatioWithAllowance(TransferIterations(baseline),
                                               TransferIterations(candidate), rule.launch_noise));
  if (!too_few || comparison.method != Method::kRankSum) return;
  std::string message = "The launches are too few to give each class of calls an interval.";
  if (step_changed || baseline.front().is_sweep) {
    message += fmt::format(
        " Any ranges are the iterations' spread, widened by an assumed {:.4g}% (--launch-noise).",
        100 * rule.launch_noise);
  }
  AddNote(comparison.notes, NoteCode::kClassIntervalsMissing, std::move(message));
}

}  // namespace

absl::StatusOr<Comparison> CompareStored(Launches baseline, Launches candidate,
                                         const ComparisonRule& rule) {
  for (const Launches* side : {&baseline, &candidate}) {
    for (const StoredLaunch& launch : *side) {
      CR_RETURN_IF_ERROR(CheckSameWorkload(baseline.front(), launch));
    }
  }
  Comparison comparison{.rule = rule};
  CR_RETURN_IF_ERROR(CheckSameCallArguments(baseline, candidate, comparison.notes));
  comparison.quantity = baseline.front().quantity;
  AverageStepsAlike(baseline, candidate, comparison.notes);
  const bool identical = SeparateSides(baseline, candidate, comparison.notes);
  const std::vector<Measurement> before = MeasurementsOf(baseline);
  const std::vector<Measurement> after = MeasurementsOf(candidate);
  AddStepTimes(before, after, comparison);
  if (identical) {
    JudgeIdentical(comparison);
  } else {
    EstimateStep(baseline, candidate, comparison);
    NoteMethod(comparison);
    EstimateClasses(baseline, before, candidate, after, comparison);
  }
  AddEnvironmentAndNotes(before, after, comparison);
  return comparison;
}

}  // namespace commreplay
