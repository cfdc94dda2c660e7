#include "replay/experiment/tune/joint_round.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "replay/analysis/statistics.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// A step that changes by less is the same, and one that changes by more than the second never is,
// however much launches differ.
constexpr double kSameStep = 0.02;
constexpr double kOtherStep = 0.06;
constexpr double kStandardErrors = 2;

// The logarithms of the steps of each variant, by round. The default comes last.
class JointSteps {
 public:
  JointSteps(std::vector<Variant> variants, double threshold)
      : variants_(std::move(variants)), steps_(variants_.size()), threshold_(threshold) {}

  // Launches the default, and the others unless they are known to be the same or to differ.
  absl::Status RunRound(int32_t number, Trials& trials) {
    std::vector<size_t> open;
    for (size_t index = 0; index + 1 < variants_.size(); ++index) {
      const std::optional<double> ratio = RatioOf(index);
      if (number == 0 || (ratio && !IsSame(index) && std::abs(*ratio - 1) < 2 * kOtherStep))
        open.push_back(index);
    }
    if (open.empty()) return absl::OkStatus();
    open.push_back(variants_.size() - 1);
    std::vector<Variant> variants;
    variants.reserve(open.size());
    for (const size_t index : open) variants.push_back(variants_[index]);
    CR_ASSIGN_OR_RETURN(const std::vector<Trial> round,
                        trials.Run({.stage = kJointStage, .number = number}, variants));
    trials_ += static_cast<int32_t>(round.size());
    for (size_t i = 0; i < open.size(); ++i) {
      if (round[i].measurement) steps_[open[i]].push_back(std::log(round[i].measurement->step_us));
    }
    return absl::OkStatus();
  }

  int32_t trials() const { return trials_; }

  std::optional<double> RatioOf(size_t index) const {
    if (steps_[index].empty() || steps_.back().empty()) return std::nullopt;
    return std::exp(Mean(steps_[index]).value() - Mean(steps_.back()).value());
  }

  bool IsSame(size_t index) const {
    const std::optional<double> ratio = RatioOf(index);
    const double by_chance = std::min(kStandardErrors * Noise(), kOtherStep);
    return ratio && *ratio > 1 - std::max(std::min(threshold_, kSameStep), by_chance) &&
           *ratio < 1 + std::max(kSameStep, by_chance);
  }

  // The standard deviation of a launch, and so the error of a ratio over two rounds. 0 if unknown.
  double Noise() const {
    std::vector<double> variances;
    for (const std::vector<double>& steps : steps_) {
      if (steps.size() == 2) variances.push_back(std::pow(steps[1] - steps[0], 2) / 2);
    }
    return std::sqrt(Mean(variances).value_or(0));
  }

 private:
  const std::vector<Variant> variants_;
  std::vector<std::vector<double>> steps_;
  const double threshold_;
  int32_t trials_ = 0;
};

std::string WhyDropped(double ratio, double noise) {
  const std::string beside =
      noise == 0 ? "" : fmt::format(", where launches differ by {:.1f}%", 100 * noise);
  return fmt::format("tried together, these changed the step by {}{}", FormatChange(ratio), beside);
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
  JointSteps steps(variants, threshold);
  CR_RETURN_IF_ERROR(steps.RunRound(0, trials));
  if (trials.TimeSpent() < 1) CR_RETURN_IF_ERROR(steps.RunRound(1, trials));

  JointOutcome outcome = {steps.trials(), space.design()};
  std::vector<Factor>& factors = outcome.remaining.factors;
  for (Factor& factor : factors) factor.levels.clear();
  for (size_t index = 0; index < points.size(); ++index) {
    if (steps.IsSame(index)) {
      outcome.remaining.left_out.push_back(
          {variants[index].name, WhyDropped(steps.RatioOf(index).value(), steps.Noise())});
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
