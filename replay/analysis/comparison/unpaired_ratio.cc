#include "replay/analysis/comparison/unpaired_ratio.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "replay/analysis/statistics.h"

namespace commreplay {
namespace {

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

struct Side {
  double time = 0;
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
};

Side SideOf(std::span<const std::vector<double>> launches) {
  Side side;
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
  const Side before = SideOf(baseline);
  const Side after = SideOf(candidate);
  RatioEstimate estimate{.ratio = after.time / before.time,
                         .low = after.least / before.most / (1 + launch_noise)};
  // Calls can be too short for the timer in some iterations.
  if (before.least > 0) estimate.high = after.most / before.least * (1 + launch_noise);
  return estimate;
}

}  // namespace commreplay
