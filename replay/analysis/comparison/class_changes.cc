#include "replay/analysis/comparison/class_changes.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "fmt/format.h"
#include "replay/analysis/statistics.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

struct ClassOnOneSide {
  std::vector<double> times_us;
  std::vector<AlgorithmChoice> choices;
};

// `place` is where the class probably is in each launch.
std::optional<ClassOnOneSide> Gather(std::span<const Measurement> launches, const ClassId& id,
                                     size_t place) {
  ClassOnOneSide side;
  side.times_us.reserve(launches.size());
  for (const Measurement& launch : launches) {
    const bool is_there = place < launch.classes.size() && launch.classes[place].id == id;
    const ClassTime* found = is_there ? &launch.classes[place] : FindClass(launch, id);
    if (found == nullptr || !(found->transfer_us > 0)) return std::nullopt;
    side.times_us.push_back(*found->transfer_us);
    for (const AlgorithmChoice& choice : found->choices) {
      if (std::ranges::count(side.choices, choice) == 0) side.choices.push_back(choice);
    }
  }
  std::ranges::sort(side.choices);
  return side;
}

struct TimedClass {
  ClassSeries series;
  ClassChange change;
};

std::vector<TimedClass> TimedClasses(std::span<const Measurement> baseline,
                                     std::span<const Measurement> candidate) {
  std::vector<TimedClass> timed;
  const std::vector<ClassTime>& classes = baseline.front().classes;
  for (size_t place = 0; place < classes.size(); ++place) {
    const ClassId& id = classes[place].id;
    std::optional<ClassOnOneSide> before = Gather(baseline, id, place);
    std::optional<ClassOnOneSide> after = Gather(candidate, id, place);
    if (!before || !after) continue;
    ClassChange change{.id = id,
                       .count = classes[place].count,
                       .baseline_us = Median(before->times_us).value(),
                       .candidate_us = Median(after->times_us).value(),
                       .baseline_choices = std::move(before->choices),
                       .candidate_choices = std::move(after->choices)};
    change.estimate.ratio = change.candidate_us / change.baseline_us;
    timed.push_back(
        {{id, std::move(before->times_us), std::move(after->times_us)}, std::move(change)});
  }
  return timed;
}

// It does not tell the sides apart, and later launches do not alter it. So choosing by it favours
// no outcome, and the same classes are tested at each look.
double Weight(const TimedClass& timed) {
  return timed.series.baseline_us.front() + timed.series.candidate_us.front();
}

double AddedTime(const ClassChange& change) { return change.candidate_us - change.baseline_us; }

void SetShares(std::vector<ClassChange>& changes) {
  double gained = 0;
  double lost = 0;
  for (const ClassChange& change : changes) {
    (AddedTime(change) > 0 ? gained : lost) += AddedTime(change);
  }
  for (ClassChange& change : changes) {
    const double added = AddedTime(change);
    if (added != 0) change.share = added / (added > 0 ? gained : lost);
  }
}

void NoteUntested(Comparison& comparison) {
  if (comparison.classes.size() <= kMostTestedClasses) return;
  double tested_us = 0;
  double all_us = 0;
  for (const ClassChange& change : comparison.classes) {
    all_us += change.baseline_us;
    if (change.tested) tested_us += change.baseline_us;
  }
  AddNote(
      comparison.notes, NoteCode::kClassesLimited,
      fmt::format("Of {} classes of calls, the {} with most time were tested for a change. They "
                  "have {:.0f}% of the baseline's transfer time.",
                  comparison.classes.size(), kMostTestedClasses, 100 * tested_us / all_us));
}

}  // namespace

const ClassTime* FindClass(const Measurement& launch, const ClassId& id) {
  const auto found = std::ranges::lower_bound(launch.classes, id, {}, &ClassTime::id);
  return found != launch.classes.end() && found->id == id ? &*found : nullptr;
}

std::optional<ClassSeries> AddClassChanges(std::span<const Measurement> baseline,
                                           std::span<const Measurement> candidate,
                                           ClassEstimator estimate, Comparison& comparison) {
  std::vector<TimedClass> timed = TimedClasses(baseline, candidate);
  if (timed.empty()) return std::nullopt;
  std::ranges::stable_sort(timed, std::greater(), Weight);
  const size_t tested = std::min(timed.size(), kMostTestedClasses);
  ClassSeries total;
  for (auto& [series, change] : timed) {
    AddEach(series.baseline_us, total.baseline_us);
    AddEach(series.candidate_us, total.candidate_us);
    if (comparison.classes.size() < tested) {
      change.tested = true;
      change.estimate = estimate(series, comparison.rule.error_rate / static_cast<double>(tested));
      change.changed = change.estimate.low.value_or(1) > 1 || change.estimate.high.value_or(1) < 1;
    }
    comparison.classes.push_back(std::move(change));
  }
  SetShares(comparison.classes);
  std::ranges::stable_sort(comparison.classes, std::greater(), [](const ClassChange& change) {
    return std::pair(change.changed, std::abs(AddedTime(change)));
  });
  NoteUntested(comparison);
  return total;
}

}  // namespace commreplay
