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
constexpr int32_t kMostJointRounds = 6;

// The logarithms of the steps of each variant, by round. The default comes last.
class JointSteps {
 public:
  JointSteps(std::vector<Variant> variants, double threshold)
      : variants_(std::move(variants)),
        steps_(variants_.size()),
        least_gain_(std::min(threshold, kSameStep)) {}

  // Launches the points that are in doubt, if any, beside the default.
  absl::Status RunRound(int32_t number, Trials& trials) {
    std::vector<size_t> open;
    for (size_t index = 0; index + 1 < variants_.size(); ++index) {
      if (number == 0 || IsInDoubt(index, number)) open.push_back(index);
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

  bool Gains(size_t index) const { return RatioOf(index).value_or(1) < 1 - least_gain_; }

  bool IsSame(size_t index) const {
    const std::optional<double> ratio = RatioOf(index);
    if (!ratio) return false;
    const double error = Noise() * std::sqrt(1.0 / static_cast<double>(steps_[index].size()) +
                                             1.0 / static_cast<double>(steps_.back().size()));
    const double by_chance = std::min(kStandardErrors * error, kOtherStep);
    return *ratio > 1 - std::max(least_gain_, by_chance) &&
           *ratio < 1 + std::max(kSameStep, by_chance);
  }

  // The standard deviation of a launch. 0 if unknown.
  double Noise() const {
    double squares = 0;
    size_t freedom = 0;
    for (const std::vector<double>& steps : steps_) {
      if (steps.empty()) continue;
      const double mean = Mean(steps).value();
      for (const double step : steps) squares += std::pow(step - mean, 2);
      freedom += steps.size() - 1;
    }
    return freedom == 0 ? 0 : std::sqrt(squares / static_cast<double>(freedom));
  }

 private:
  // After one round any small change may be noise. Later, only a gain is worth more launches.
  bool IsInDoubt(size_t index, int32_t rounds) const {
    const std::optional<double> ratio = RatioOf(index);
    if (!ratio) return false;
    if (rounds == 1) return !IsSame(index) && std::abs(*ratio - 1) < 2 * kOtherStep;
    return Gains(index) && IsSame(index);
  }

  const std::vector<Variant> variants_;
  std::vector<std::vector<double>> steps_;
  const double least_gain_;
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
  for (int32_t round = 1; round < kMostJointRounds && trials.TimeSpent() < 1; ++round)
    CR_RETURN_IF_ERROR(steps.RunRound(round, trials));

  // A gain that there was no time to look into stays, so that the answer counts it as untried.
  const bool has_time = trials.TimeSpent() < 1;
  JointOutcome outcome = {steps.trials(), space.design()};
  std::vector<Factor>& factors = outcome.remaining.factors;
  for (Factor& factor : factors) factor.levels.clear();
  for (size_t index = 0; index < points.size(); ++index) {
    if (steps.IsSame(index) && (has_time || !steps.Gains(index))) {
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
