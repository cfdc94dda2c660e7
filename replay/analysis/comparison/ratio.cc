// The paired interval is a confidence sequence by betting. If the true log ratio is c, the random
// order within a round makes each round's log ratio x as likely to lie a given distance above c as
// below it, whatever the noise's shape or drift. So multiplying one's wealth by 1 + stake * tanh((x
// - c) / scale) is a fair bet, and by Ville's inequality wealth ever grows n-fold with chance 1/n
// at most. Each c at which it has is ruled out.

#include "replay/analysis/comparison/ratio.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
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

// With fewer, the interval would rest on the other side's spread alone.
constexpr size_t kFewestLaunches = 3;
// The exact chances take a time that grows with the square of the number of pairs.
constexpr size_t kMostPairsCountedExactly = 2500;

// The chance of each number of pairs in which the second side's launch is the slower, were the
// sides alike. The slowest launch of all is of either side, in proportion to their sizes.
std::vector<double> ChancesOfWins(size_t first_size, size_t second_size) {
  std::vector<std::vector<double>> by_second_size(second_size + 1, {1.0});
  for (size_t first = 1; first <= first_size; ++first) {
    for (size_t second = 1; second <= second_size; ++second) {
      const double is_second = static_cast<double>(second) / static_cast<double>(first + second);
      std::vector<double>& chances = by_second_size[second];
      for (double& chance : chances) chance *= 1 - is_second;
      chances.resize(first * second + 1);
      const std::vector<double>& without = by_second_size[second - 1];
      for (size_t wins = 0; wins < without.size(); ++wins) {
        chances[wins + first] += is_second * without[wins];
      }
    }
  }
  return by_second_size.back();
}

// The largest k for which fewer than k wins have a chance of at most `tail`.
size_t UnlikelyWins(size_t first_size, size_t second_size, double tail) {
  const size_t pairs = first_size * second_size;
  size_t wins = 0;
  if (pairs <= kMostPairsCountedExactly) {
    const std::vector<double> chances = ChancesOfWins(first_size, second_size);
    for (double chance = chances[0]; chance <= tail;) chance += chances[++wins];
    return wins;
  }
  const double mean = static_cast<double>(pairs) / 2;
  const double variance = mean * static_cast<double>(first_size + second_size + 1) / 6;
  while (std::erfc((mean - static_cast<double>(wins) - 0.5) / std::sqrt(2 * variance)) / 2 <=
         tail) {
    ++wins;
  }
  return wins;
}

struct QuartilesOfSide {
  double time = 0;
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
};

QuartilesOfSide SummariseSide(std::span<const std::vector<double>> launches) {
  QuartilesOfSide side;
  std::vector<double> times;
  for (const std::vector<double>& iterations : launches) {
    times.push_back(Median(iterations).value());
    side.least = std::min(side.least, Quantile(iterations, 0.25).value());
    side.most = std::max(side.most, Quantile(iterations, 0.75).value());
  }
  side.time = Median(std::move(times)).value();
  return side;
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

std::optional<RatioEstimate> EstimateRankSumRatio(std::span<const double> baseline,
                                                  std::span<const double> candidate,
                                                  double error_rate) {
  if (std::min(baseline.size(), candidate.size()) < kFewestLaunches) return std::nullopt;
  const size_t unlikely = UnlikelyWins(baseline.size(), candidate.size(), error_rate / 2);
  if (unlikely == 0) return std::nullopt;
  std::vector<double> ratios;
  for (const double before : baseline) {
    for (const double after : candidate) ratios.push_back(after / before);
  }
  std::ranges::sort(ratios);
  const size_t last = ratios.size() - 1;
  return RatioEstimate{std::sqrt(ratios[last / 2] * ratios[last - last / 2]), ratios[unlikely - 1],
                       ratios[ratios.size() - unlikely]};
}

RatioEstimate EstimateRatioWithAllowance(std::span<const std::vector<double>> baseline,
                                         std::span<const std::vector<double>> candidate,
                                         double launch_noise) {
  const QuartilesOfSide before = SummariseSide(baseline);
  const QuartilesOfSide after = SummariseSide(candidate);
  RatioEstimate estimate{.ratio = after.time / before.time,
                         .low = after.least / before.most / (1 + launch_noise)};
  // Calls can be too short for the timer in some iterations.
  if (before.least > 0) estimate.high = after.most / before.least * (1 + launch_noise);
  return estimate;
}

Verdict VerdictOn(const RatioEstimate& estimate, double threshold) {
  if (!estimate.low || !estimate.high) return Verdict::kInconclusive;
  if (*estimate.low > 1 + threshold) return Verdict::kSlower;
  if (*estimate.high < 1 - threshold) return Verdict::kFaster;
  return *estimate.low >= 1 - threshold && *estimate.high <= 1 + threshold ? Verdict::kSame
                                                                           : Verdict::kInconclusive;
}

}  // namespace commreplay
