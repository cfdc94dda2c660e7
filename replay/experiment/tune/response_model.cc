#include "replay/experiment/tune/response_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace commreplay {
namespace {

using Triangle = std::vector<std::vector<double>>;

// Variances, in units of the variance between points. The likeliest noise is taken.
constexpr auto kNoises = std::to_array<double>({0.003, 0.02, 0.1, 0.5, 2.5});
constexpr double kRoundVariance = 100;
// The part of the variance between points that is a sum of one effect for each factor.
constexpr double kAdditiveShare = 0.6;
// How much slower than the best of its round a launch is taken at its word. Beyond that the scale
// is compressed, so that a hopeless setting or a stalled launch does not drown small differences.
constexpr double kLinearReach = 0.2;

double Likeness(const Point& a, const Point& b) {
  const double apart = Distance(a, b) / std::max(1.0, static_cast<double>(a.size()));
  return kAdditiveShare * (1 - apart) + (1 - kAdditiveShare) * std::exp(-2 * apart);
}

std::vector<double> Responses(const std::vector<Observation>& observations) {
  std::map<int32_t, double> best;
  for (const Observation& each : observations) {
    double& least = best.try_emplace(each.round, each.step_us).first->second;
    least = std::min(least, each.step_us);
  }
  std::vector<double> responses;
  responses.reserve(observations.size());
  for (const Observation& each : observations) {
    const double excess = std::log(each.step_us / best[each.round]);
    responses.push_back(
        excess < kLinearReach ? excess : kLinearReach * (1 + std::log(excess / kLinearReach)));
  }
  return responses;
}

// Solves root * x = values, for as many values as there are.
std::vector<double> SolveLower(const Triangle& root, std::vector<double> values) {
  for (size_t row = 0; row < values.size(); ++row) {
    const std::vector<double>& factors = root[row];
    values[row] -= std::inner_product(factors.begin(), factors.end() - 1, values.begin(), 0.0);
    values[row] /= factors.back();
  }
  return values;
}

std::vector<double> SolveTransposed(const Triangle& root, std::vector<double> values) {
  for (size_t row = values.size(); row-- > 0;) {
    values[row] /= root[row][row];
    for (size_t above = 0; above < row; ++above) values[above] -= root[row][above] * values[row];
  }
  return values;
}

double SumOfSquares(const std::vector<double>& values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
}

// Cholesky's.
Triangle RootOfCovariance(const std::vector<Observation>& observations, double noise) {
  Triangle root;
  for (const Observation& own : observations) {
    std::vector<double> row(root.size());
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Likeness(own.point, observations[i].point) +
               (own.round == observations[i].round ? kRoundVariance : 0);
    }
    row = SolveLower(root, std::move(row));
    row.push_back(std::sqrt(1 + kRoundVariance + noise - SumOfSquares(row)));
    root.push_back(std::move(row));
  }
  return root;
}

}  // namespace

ResponseModel::ResponseModel(std::vector<Observation> observations)
    : observations_(std::move(observations)) {
  const std::vector<double> responses = Responses(observations_);
  const auto count = static_cast<double>(responses.size());
  double least_surprise = std::numeric_limits<double>::infinity();
  for (const double noise : kNoises) {
    Triangle root = RootOfCovariance(observations_, noise);
    std::vector<double> whitened = SolveLower(root, responses);
    const double variance = std::max(SumOfSquares(whitened) / count, 1e-12);
    double surprise = count / 2 * std::log(variance);
    for (const std::vector<double>& row : root) surprise += std::log(row.back());
    if (surprise >= least_surprise) continue;
    least_surprise = surprise;
    variance_ = variance;
    weights_ = SolveTransposed(root, std::move(whitened));
    root_ = std::move(root);
  }
}

double ResponseModel::Score(const Point& point) const {
  double score = 0;
  for (size_t i = 0; i < weights_.size(); ++i) {
    score += weights_[i] * Likeness(point, observations_[i].point);
  }
  return score;
}

double ResponseModel::Doubt(const Point& a, const Point& b) const {
  std::vector<double> contrast;
  contrast.reserve(observations_.size());
  for (const Observation& each : observations_) {
    contrast.push_back(Likeness(a, each.point) - Likeness(b, each.point));
  }
  const double explained = SumOfSquares(SolveLower(root_, std::move(contrast)));
  return std::sqrt(variance_ * std::max(0.0, 2 - 2 * Likeness(a, b) - explained));
}

}  // namespace commreplay
