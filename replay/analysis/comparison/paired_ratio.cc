// The interval is a confidence sequence by betting. If the true log ratio is c, the random order
// within a round makes each round's log ratio x as likely to lie a given distance above c as below
// it, whatever the noise's shape or drift. So multiplying one's wealth by 1 + stake * tanh((x - c)
// / scale) is a fair bet, and by Ville's inequality wealth ever grows n-fold with chance 1/n at
// most. Each c at which it has is ruled out.

#include "replay/analysis/comparison/paired_ratio.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "replay/analysis/statistics.h"

namespace commreplay {
namespace {

struct Stake {
  double fraction;
  double share_of_wealth;
};

// Wealth is spread over all these ways to bet. Staking everything wins soonest on a quiet machine;
// the lower stakes survive outliers. The scales cover noise from a tenth of a percent upwards.
constexpr std::array<Stake, 3> kStakes = {{{1, 0.35}, {0.8, 0.35}, {0.5, 0.3}}};
constexpr std::array<double, 5> kScales = {0.001, 0.005, 0.02, 0.06, 0.2};

// Beyond the samples by this much, every bet is won in full.
constexpr double kReach = 4;
constexpr double kPrecision = 1e-6;
// Short of overflow.
constexpr double kMostWealth = 1e300;

// After betting in each round that its log ratio lies above `centre`.
double Wealth(const std::vector<double>& log_ratios, double centre) {
  double total = 0;
  for (const double scale : kScales) {
    std::array<double, kStakes.size()> wealth;
    std::ranges::transform(kStakes, wealth.begin(), &Stake::share_of_wealth);
    for (const double log_ratio : log_ratios) {
      const double payoff = std::tanh((log_ratio - centre) / scale);
      for (size_t way = 0; way < wealth.size(); ++way)
        wealth[way] = std::min(wealth[way] * (1 + kStakes[way].fraction * payoff), kMostWealth);
    }
    total += std::accumulate(wealth.begin(), wealth.end(), 0.0);
  }
  return total / kScales.size();
}

// Each side has half of the error rate.
double WealthThatRulesOut(double error_rate) { return 2 / error_rate; }

std::optional<double> LowerBound(const std::vector<double>& log_ratios, double error_rate) {
  const double enough = WealthThatRulesOut(error_rate);
  double ruled_out = std::ranges::min(log_ratios) - kReach;
  if (Wealth(log_ratios, ruled_out) < enough) return std::nullopt;
  double possible = std::ranges::max(log_ratios);
  while (possible - ruled_out > kPrecision) {
    const double middle = (possible + ruled_out) / 2;
    (Wealth(log_ratios, middle) >= enough ? ruled_out : possible) = middle;
  }
  return ruled_out;
}

// Hodges and Lehmann's: nearly as sharp as the mean, and unmoved by a few outliers.
double Centre(const std::vector<double>& values) {
  std::vector<double> midpoints;
  for (size_t first = 0; first < values.size(); ++first) {
    for (size_t second = first; second < values.size(); ++second) {
      midpoints.push_back((values[first] + values[second]) / 2);
    }
  }
  return Median(std::move(midpoints)).value();
}

}  // namespace

RatioEstimate EstimatePairedRatio(std::span<const double> baseline,
                                  std::span<const double> candidate, double error_rate) {
  std::vector<double> log_ratios;
  std::vector<double> negated;
  for (size_t round = 0; round < baseline.size(); ++round) {
    log_ratios.push_back(std::log(candidate[round] / baseline[round]));
    negated.push_back(-log_ratios.back());
  }
  RatioEstimate estimate{.ratio = std::exp(Centre(log_ratios))};
  // Widening an interval to hold the estimate only makes it safer.
  if (const auto bound = LowerBound(log_ratios, error_rate))
    estimate.low = std::min(std::exp(*bound), estimate.ratio);
  if (const auto bound = LowerBound(negated, error_rate))
    estimate.high = std::max(std::exp(-*bound), estimate.ratio);
  return estimate;
}

int32_t FewestRoundsFor(double error_rate) {
  std::vector<double> all_won;
  while (Wealth(all_won, -kReach) < WealthThatRulesOut(error_rate)) all_won.push_back(0);
  return static_cast<int32_t>(all_won.size());
}

std::string_view Name(Verdict verdict) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"faster", "slower", "same", "inconclusive"});
  return kNames.at(static_cast<size_t>(verdict));
}

Verdict VerdictOn(const RatioEstimate& estimate, double threshold) {
  if (!estimate.low || !estimate.high) return Verdict::kInconclusive;
  if (*estimate.low > 1 + threshold) return Verdict::kSlower;
  if (*estimate.high < 1 - threshold) return Verdict::kFaster;
  return *estimate.low >= 1 - threshold && *estimate.high <= 1 + threshold ? Verdict::kSame
                                                                           : Verdict::kInconclusive;
}

}  // namespace commreplay
