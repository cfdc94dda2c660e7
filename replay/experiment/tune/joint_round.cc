#include "replay/experiment/tune/joint_round.h"

#include <algorithm>
#include <optional>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Where launches differ by more than this, few levels are dropped, which costs only time.
constexpr double kSameStep = 0.02;

// Absent unless the step is the same.
std::optional<double> SameStep(const Trial& trial, const Trial& of_default, double threshold) {
  if (!trial.measurement || !of_default.measurement) return std::nullopt;
  const double ratio = trial.measurement->step_us / of_default.measurement->step_us;
  const bool same = ratio > 1 - std::min(threshold, kSameStep) && ratio < 1 + kSameStep;
  return same ? std::optional(ratio) : std::nullopt;
}

}  // namespace

std::vector<Point> JointPoints(Space& space) {
  std::vector<Point> points;
  for (const Point& alone : space.Neighbours(space.origin())) {
    const size_t factor = std::ranges::max_element(alone) - alone.begin();
    const auto with_level = [&](Point point) {
      point[factor] = alone[factor];
      return point;
    };
    const auto has_room = std::ranges::find_if(points, [&](const Point& point) {
      return point[factor] == 0 && space.Admits(with_level(point));
    });
    if (has_room == points.end()) {
      points.push_back(alone);
    } else {
      *has_room = with_level(*has_room);
    }
  }
  return points;
}

absl::StatusOr<JointOutcome> TryJointly(Space& space, double threshold, Trials& trials) {
  const std::vector<Point> points = JointPoints(space);
  std::vector<Variant> variants;
  for (const Point& point : points) variants.push_back(space.VariantOf(point));
  variants.push_back(space.VariantOf(space.origin()));
  CR_ASSIGN_OR_RETURN(const std::vector<Trial> round, trials.Run({.stage = kJointStage}, variants));

  JointOutcome outcome = {static_cast<int32_t>(round.size()), space.design()};
  std::vector<Factor>& factors = outcome.remaining.factors;
  for (Factor& factor : factors) factor.levels.clear();
  for (size_t index = 0; index < points.size(); ++index) {
    if (const std::optional<double> ratio = SameStep(round[index], round.back(), threshold)) {
      outcome.remaining.left_out.push_back(
          {variants[index].name,
           fmt::format("tried together in one launch, these changed the step by {}",
                       FormatChange(*ratio))});
      continue;
    }
    for (size_t factor = 0; factor < factors.size(); ++factor) {
      if (const int32_t level = points[index][factor]; level > 0)
        factors[factor].levels.push_back(space.design().factors[factor].levels[level - 1]);
    }
  }
  std::erase_if(factors, [](const Factor& factor) { return factor.levels.empty(); });
  return outcome;
}

}  // namespace commreplay
