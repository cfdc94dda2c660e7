// The paired interval is a confidence sequence by betting. If the true ratio is c, the random order
// within a round makes the candidate's time over c as likely to be the longer of the two as the
// baseline's, by any given amount and whatever the noise's shape or drift. So a bet whose payoff
// changes sign when the two are swapped is fair, and by Ville's inequality wealth ever grows n-fold
// with chance 1/n at most. Each c at which it has is ruled out.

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

// Bets on the usual launch pay tanh(log ratio / scale), so that an outlier counts as one round.
// Staking everything wins soonest on a quiet machine; the lower stakes survive outliers.
constexpr std::array<Stake, 3> kStakes = {{{1, 0.35}, {0.8, 0.4}, {0.5, 0.25}}};
constexpr std::array<double, 4> kScales = {0.001, 0.006, 0.02, 0.07};
// Bets on the mean pay the difference of the times over the scale, in usual launches. A gain counts
// up to the scale, but a greater loss takes the whole stake, so no slow launch is made light of.
constexpr std::array<double, 5> kMeanScales = {0.25, 0.5, 1, 2, 4};
// Their median is the usual launch of a round, and follows a drift.
constexpr size_t kRecentLaunches = 5;

// Beyond the samples by this much, every bet is won in full.
constexpr double kReach = 4;
constexpr double kPrecision = 1e-6;

struct PairedRound {
  double log_ratio = 0;
  // Over the usual launch of the earlier rounds, since a stake is fixed before its round. In the
  // first round both are 0, which is no bet.
  double before = 0;
  double after = 0;
};

std::vector<PairedRound> PairedRounds(std::span<const double> before,
                                      std::span<const double> after) {
  std::vector<PairedRound> rounds;
  for (size_t index = 0; index < std::min(before.size(), after.size()); ++index) {
    PairedRound& round = rounds.emplace_back();
    round.log_ratio = std::log(after[index] / before[index]);
    const auto recent = before.first(index).last(std::min(index, kRecentLaunches));
    if (const std::optional<double> usual = Median({recent.begin(), recent.end()})) {
      round.before = before[index] / *usual;
      round.after = after[index] / *usual;
    }
  }
  return rounds;
}

// Each side has half of the error rate.
double WealthThatRulesOut(double error_rate) { return 2 / error_rate; }

// Each of these bets in every round that the log ratio lies above `centre`, and says whether that
// has won `enough`.
using Betting = bool (*)(std::span<const PairedRound> rounds, double centre, double enough);

class MeanBets {
 public:
  explicit MeanBets(double centre) : factor_(std::exp(-centre)) {
    wealth_.fill(kShareOfMeanBets / kMeanScales.size());
    // A lost stake costs as much log wealth as small losses that add up to the longest stall.
    for (size_t way = 0; way < stakes_.size(); ++way)
      stakes_[way] = -std::expm1(-(kLongestStall - 1) / kMeanScales[way]);
  }

  // Returns the wealth.
  double Play(const PairedRound& round) {
    // Short of overflow.
    constexpr double kMostWealth = 1e300;
    const double difference = round.after * factor_ - round.before;
    for (size_t way = 0; way < wealth_.size(); ++way) {
      const double payoff = std::clamp(difference / kMeanScales[way], -1.0, 1.0);
      wealth_[way] = std::min(wealth_[way] * (1 + stakes_[way] * payoff), kMostWealth);
    }
    return std::accumulate(wealth_.begin(), wealth_.end(), 0.0);
  }

 private:
  double factor_;
  std::array<double, kMeanScales.size()> stakes_;
  std::array<double, kMeanScales.size()> wealth_;
};

// What was once ruled out stays so, which narrows the interval at no cost in error.
bool AllBetsEverWin(std::span<const PairedRound> rounds, double centre, double enough) {
  MeanBets on_mean(centre);
  std::array<std::array<double, kStakes.size()>, kScales.size()> wealth;
  for (auto& of_scale : wealth) {
    for (size_t way = 0; way < kStakes.size(); ++way)
      of_scale[way] = (1 - kShareOfMeanBets) * kStakes[way].share_of_wealth / kScales.size();
  }
  for (const PairedRound& round : rounds) {
    double total = on_mean.Play(round);
    for (size_t scale = 0; scale < kScales.size(); ++scale) {
      const double payoff = std::tanh((round.log_ratio - centre) / kScales[scale]);
      for (size_t way = 0; way < kStakes.size(); ++way) {
        wealth[scale][way] *= 1 + kStakes[way].fraction * payoff;
        total += wealth[scale][way];
      }
    }
    if (total >= enough) return true;
  }
  return false;
}

// Only the latest wealth counts, so that a slow launch reopens the interval. It is a part of the
// wealth above, so the two intervals share one error rate.
bool MeanBetsNowWin(std::span<const PairedRound> rounds, double centre, double enough) {
  MeanBets on_mean(centre);
  double wealth = 0;
  for (const PairedRound& round : rounds) wealth = on_mean.Play(round);
  return wealth >= enough;
}

// Of the ratio of `after` to `before`.
std::optional<double> LowerBound(Betting wins, std::span<const double> before,
                                 std::span<const double> after, double error_rate) {
  const std::vector<PairedRound> rounds = PairedRounds(before, after);
  const double enough = WealthThatRulesOut(error_rate);
  const auto [least, most] = std::ranges::minmax(rounds, {}, &PairedRound::log_ratio);
  double ruled_out = least.log_ratio - kReach;
  if (!wins(rounds, ruled_out, enough)) return std::nullopt;
  double possible = most.log_ratio;
  while (possible - ruled_out > kPrecision) {
    const double middle = (possible + ruled_out) / 2;
    (wins(rounds, middle, enough) ? ruled_out : possible) = middle;
  }
  return std::exp(ruled_out);
}

// Widening an interval to hold the estimate only makes it safer.
RatioEstimate WithInterval(double ratio, Betting wins, std::span<const double> first,
                           std::span<const double> second, double error_rate) {
  RatioEstimate estimate{.ratio = ratio};
  if (const auto bound = LowerBound(wins, first, second, error_rate))
    estimate.low = std::min(*bound, ratio);
  if (const auto bound = LowerBound(wins, second, first, error_rate))
    estimate.high = std::max(1 / *bound, ratio);
  return estimate;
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
  for (size_t round = 0; round < baseline.size(); ++round)
    log_ratios.push_back(std::log(candidate[round] / baseline[round]));
  return WithInterval(std::exp(Centre(log_ratios)), AllBetsEverWin, baseline, candidate,
                      error_rate);
}

RatioEstimate EstimateMeanRatio(std::span<const double> baseline, std::span<const double> candidate,
                                double error_rate) {
  const auto mean = [](std::span<const double> times) {
    return Mean({times.begin(), times.end()}).value();
  };
  return WithInterval(mean(candidate) / mean(baseline), MeanBetsNowWin, baseline, candidate,
                      error_rate);
}

int32_t FewestRoundsFor(double error_rate) {
  std::vector<PairedRound> level(1);
  while (!AllBetsEverWin(level, -kReach, WealthThatRulesOut(error_rate)))
    level.push_back({.before = 1, .after = 1});
  return static_cast<int32_t>(level.size());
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
