#include "replay/analysis/comparison/slow_launches.h"

#include <random>

#include "gtest/gtest.h"
#include "replay/analysis/comparison/ratio.h"

namespace commreplay {
namespace {

using enum Verdict;

// Every `period`-th launch takes `factor` times as long.
std::vector<double> Launches(int count, double usual_us, int period = 1, double factor = 1) {
  std::vector<double> times;
  for (int launch = 1; launch <= count; ++launch)
    times.push_back(usual_us * (1 + 1e-4 * (launch % 7)) * (launch % period == 0 ? factor : 1));
  return times;
}

Comparison Judged(Method method, const std::vector<double>& baseline,
                  const std::vector<double>& candidate) {
  Comparison comparison{.method = method, .baseline_us = baseline, .candidate_us = candidate};
  comparison.step = method == Method::kPaired ? EstimatePairedRatio(baseline, candidate, 0.05)
                                              : EstimateRankSumRatio(baseline, candidate, 0.05);
  JudgeStep(comparison);
  return comparison;
}

class JudgeStepTest : public testing::TestWithParam<Method> {
 protected:
  static Verdict On(const std::vector<double>& baseline, const std::vector<double>& candidate) {
    return Judged(GetParam(), baseline, candidate).verdict;
  }
};

INSTANTIATE_TEST_SUITE_P(Methods, JudgeStepTest,
                         testing::Values(Method::kPaired, Method::kRankSum));

TEST_P(JudgeStepTest, SameNeedsSlowLaunchesOnBothSidesOrNeither) {
  EXPECT_EQ(On(Launches(30, 100), Launches(30, 100)), kSame);
  EXPECT_EQ(On(Launches(30, 100), Launches(30, 100, 10, 3)), kInconclusive);
  EXPECT_EQ(On(Launches(30, 100, 10, 3), Launches(30, 100)), kInconclusive);
  EXPECT_EQ(On(Launches(30, 100, 9, 3), Launches(30, 100, 10, 3)), kSame);
  // Although the mean is only 0.5% longer.
  EXPECT_EQ(On(Launches(200, 100), Launches(200, 100, 150, 2)), kInconclusive);
}

TEST_P(JudgeStepTest, EnoughLaunchesGiveTheVerdictOfTheMean) {
  const Comparison worse = Judged(GetParam(), Launches(200, 100), Launches(200, 100, 10, 3));
  EXPECT_EQ(worse.verdict, kSlower);
  EXPECT_NEAR(worse.step->ratio, 1.2, 1e-3);
  EXPECT_EQ(worse.launches->candidate.slow, 20);
  EXPECT_NEAR(*worse.launches->candidate.slow_us, 300, 0.2);
  EXPECT_EQ(On(Launches(200, 100, 10, 3), Launches(200, 100)), kFaster);
}

TEST_P(JudgeStepTest, AVerdictOnTheUsualLaunchMustHoldForTheMean) {
  EXPECT_EQ(On(Launches(30, 100), Launches(30, 90, 10, 3)), kInconclusive);
  EXPECT_EQ(On(Launches(30, 100), Launches(30, 50, 10, 3)), kFaster);
  EXPECT_EQ(On(Launches(30, 100, 10, 3), Launches(30, 110)), kInconclusive);
  // Too mild to count as slow, and 8% in the mean.
  EXPECT_NE(On(Launches(40, 100), Launches(40, 100, 5, 1.4)), kSame);
  // One stall of the baseline hides no regression.
  EXPECT_EQ(On(Launches(30, 100, 20, 500), Launches(30, 150)), kSlower);
}

TEST_P(JudgeStepTest, OneStallDoesNotOffsetManySlowLaunches) {
  for (const double stall : {3, 5, 10, 20}) {
    const auto stalled = [&](int count) {
      std::vector<double> times = Launches(count, 100);
      times[2] *= stall;
      return times;
    };
    for (int count = 10; count <= 120; count += 5) {
      SCOPED_TRACE(testing::Message() << count << " launches, a stall of " << stall);
      EXPECT_NE(On(stalled(count), Launches(count, 100, 5, 2)), kSame);
      EXPECT_NE(On(Launches(count, 100, 5, 2), stalled(count)), kSame);
    }
    EXPECT_EQ(On(stalled(150), Launches(150, 100, 5, 2)), kSlower) << stall;
  }
}

TEST_P(JudgeStepTest, StallsOnBothSidesAreTheSame) {
  EXPECT_EQ(On(Launches(30, 100, 19, 10), Launches(30, 100, 20, 10)), kSame);
}

TEST(JudgeStep, WhatSlowsAWholeRoundIsNoSlowLaunch) {
  const Comparison comparison =
      Judged(Method::kPaired, Launches(30, 100, 10, 3), Launches(30, 100, 10, 3));
  EXPECT_EQ(comparison.verdict, kSame);
  EXPECT_EQ(comparison.launches->candidate.slow, 0);
}

TEST(MeanRatio, HoldsTheTrueMeanAtEveryLook) {
  std::mt19937_64 random(1);
  const auto launch = [&](double rate) {
    return std::lognormal_distribution(0.0, 0.03)(random) *
           (std::bernoulli_distribution(rate)(random) ? 3 : 1);
  };
  int missed = 0;
  for (int run = 0; run < 100; ++run) {
    std::vector<double> baseline;
    std::vector<double> candidate;
    bool misses = false;
    while (baseline.size() < 300) {
      baseline.push_back(launch(0.1));
      candidate.push_back(launch(0.3));
      if (baseline.size() % 20 != 0) continue;
      const RatioEstimate mean = EstimateMeanRatio(baseline, candidate, 0.05);
      misses |= mean.low.value() > 1.6 / 1.2 || mean.high.value() < 1.6 / 1.2;
    }
    missed += misses;
  }
  EXPECT_LE(missed, 2);
}

}  // namespace
}  // namespace commreplay
