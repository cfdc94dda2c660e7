#include "replay/analysis/comparison/ratio.h"

#include <cmath>
#include <random>

#include "gtest/gtest.h"

namespace commreplay {
namespace {

using Times = std::vector<double>;

Times Skewed(std::mt19937_64& random, int count, double ratio) {
  Times times;
  for (int launch = 0; launch < count; ++launch) {
    times.push_back(ratio * (100 + 2 * std::lognormal_distribution()(random)));
  }
  return times;
}

TEST(RankSumRatio, NeedsEnoughLaunches) {
  EXPECT_FALSE(EstimateRankSumRatio(Times{1, 2, 3}, Times{7, 8, 9}, 0.05));
  EXPECT_FALSE(EstimateRankSumRatio(Times{1}, Times(100, 9), 0.05));
  const auto estimate = EstimateRankSumRatio(Times{1, 2, 3, 4}, Times{6, 7, 8, 9}, 0.05).value();
  EXPECT_EQ(estimate.low, 1.5);
  EXPECT_EQ(estimate.high, 9);
}

// The tables of Mann and Whitney's U reject at up to 2 for 5 and 5.
TEST(RankSumRatio, AgreesWithTheTables) {
  const auto estimate =
      EstimateRankSumRatio(Times{1, 10, 100, 1e3, 1e4}, Times{2, 3, 4, 5, 6}, 0.05).value();
  EXPECT_DOUBLE_EQ(estimate.low.value(), 4e-4);
  EXPECT_DOUBLE_EQ(estimate.ratio, 0.04);
  EXPECT_DOUBLE_EQ(estimate.high.value(), 4);
}

TEST(RankSumRatio, MissesTheTruthAboutAsOftenAsItSays) {
  std::mt19937_64 random(1);
  // The last is beyond exact counting.
  for (const int count : {4, 10, 51}) {
    int misses = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      const Times baseline = Skewed(random, count, 1);
      const auto estimate =
          EstimateRankSumRatio(baseline, Skewed(random, count, 1.1), 0.05).value();
      misses += estimate.low > 1.1 || estimate.high < 1.1;
    }
    EXPECT_GT(misses, 10) << count;
    EXPECT_LT(misses, 70) << count;
  }
}

TEST(RankSumRatio, ConstantTimesGiveAPoint) {
  const auto estimate = EstimateRankSumRatio(Times(5, 4), Times(6, 4), 0.05).value();
  EXPECT_EQ(estimate.low, 1);
  EXPECT_EQ(VerdictOn(estimate, 0.03), Verdict::kSame);
}

TEST(RatioWithAllowance, CallsOnlyGrossChanges) {
  const auto verdict = [](double ratio, double noise) {
    // One iteration is an outlier.
    const std::vector<Times> baseline = {{100, 101, 99, 102, 400}};
    const std::vector<Times> candidate = {{100 * ratio, 101 * ratio, 99 * ratio}};
    return VerdictOn(EstimateRatioWithAllowance(baseline, candidate, noise), 0.03);
  };
  EXPECT_EQ(verdict(2, 0.25), Verdict::kSlower);
  EXPECT_EQ(verdict(0.5, 0.25), Verdict::kFaster);
  EXPECT_EQ(verdict(1.1, 0.25), Verdict::kInconclusive);
  EXPECT_EQ(verdict(1, 0.25), Verdict::kInconclusive);
  EXPECT_EQ(verdict(1.1, 0.01), Verdict::kSlower);
}

TEST(RatioWithAllowance, SpansAllTheLaunchesOfASide) {
  const std::vector<Times> drifting = {{100}, {200}};
  const std::vector<Times> candidate = {{300}};
  const RatioEstimate estimate = EstimateRatioWithAllowance(drifting, candidate, 0.5);
  EXPECT_EQ(estimate.low, 1);
  EXPECT_EQ(estimate.ratio, 2);
  EXPECT_EQ(estimate.high, 4.5);
}

}  // namespace
}  // namespace commreplay
