#include "replay/analysis/comparison/ratio.h"

#include <cmath>
#include <functional>
#include <random>

#include "gtest/gtest.h"

namespace commreplay {
namespace {

using Random = std::mt19937_64;
// The time of the n-th launch of an experiment, were it the baseline's.
using Noise = std::function<double(Random&, int)>;

double Normal(Random& random) { return std::normal_distribution()(random); }

const std::pair<const char*, Noise> kNoises[] = {
    {"normal", [](Random& random, int) { return 100 + 2 * Normal(random); }},
    {"skewed", [](Random& random, int) { return 100 + 2 * std::exp(Normal(random)); }},
    {"outliers",
     [](Random& random, int) { return 100 + Normal(random) + (random() % 12 == 0 ? 200 : 0); }},
    {"drifting", [](Random& random, int launch) { return 100 + 2 * launch + Normal(random); }},
    {"second is slower",
     [](Random& random, int launch) { return 100 + 3 * (launch % 2) + Normal(random); }},
};

struct Samples {
  std::vector<double> baseline;
  std::vector<double> candidate;

  void AddRound(Random& random, const Noise& noise, double ratio) {
    const int launch = 2 * static_cast<int>(baseline.size());
    const int baseline_place = static_cast<int>(random() % 2);
    baseline.push_back(noise(random, launch + baseline_place));
    candidate.push_back(ratio * noise(random, launch + 1 - baseline_place));
  }
};

// The first clear verdict in 30 rounds, looking after each.
Verdict Experiment(Random& random, const Noise& noise, double ratio, double threshold) {
  Samples samples;
  Verdict verdict = Verdict::kInconclusive;
  for (int round = 0; round < 30 && verdict == Verdict::kInconclusive; ++round) {
    samples.AddRound(random, noise, ratio);
    verdict = VerdictOn(EstimatePairedRatio(samples.baseline, samples.candidate, 0.05), threshold);
  }
  return verdict;
}

TEST(PairedRatio, RepeatedLooksKeepTheErrorRate) {
  for (const auto& [name, noise] : kNoises) {
    Random random(1);
    int false_alarms = 0;
    // Without a threshold, any interval that misses 1 is an alarm.
    for (int run = 0; run < 100; ++run)
      false_alarms += Experiment(random, noise, 1, 0) != Verdict::kInconclusive;
    EXPECT_LE(false_alarms, 5) << name;
  }
}

TEST(PairedRatio, FindsATenthEitherWay) {
  for (const auto& [name, noise] : kNoises) {
    Random random(2);
    int found = 0;
    for (int run = 0; run < 50; ++run) {
      found += Experiment(random, noise, 1.1, 0.03) == Verdict::kSlower;
      found += Experiment(random, noise, 0.9, 0.03) == Verdict::kFaster;
    }
    EXPECT_GE(found, 95) << name;
  }
}

TEST(PairedRatio, ConstantSamplesGiveANarrowIntervalOnceThereAreEnough) {
  const int rounds = FewestRoundsFor(0.05);
  EXPECT_EQ(rounds, 7);
  const std::vector<double> times(rounds, 50);
  const RatioEstimate estimate = EstimatePairedRatio(times, times, 0.05);
  EXPECT_EQ(estimate.ratio, 1);
  EXPECT_EQ(VerdictOn(estimate, 0.03), Verdict::kSame);
  const std::vector<double> fewer(rounds - 1, 50);
  const RatioEstimate early =
      EstimatePairedRatio(fewer, std::vector<double>(rounds - 1, 500), 0.05);
  EXPECT_NEAR(early.ratio, 10, 1e-9);
  EXPECT_FALSE(early.low || early.high);
  EXPECT_EQ(VerdictOn(early, 0.03), Verdict::kInconclusive);
}

TEST(PairedRatio, SwappingTheSidesInvertsTheInterval) {
  Random random(3);
  Samples samples;
  for (int round = 0; round < 12; ++round) samples.AddRound(random, kNoises[1].second, 1.2);
  const RatioEstimate forth = EstimatePairedRatio(samples.baseline, samples.candidate, 0.05);
  const RatioEstimate back = EstimatePairedRatio(samples.candidate, samples.baseline, 0.05);
  EXPECT_NEAR(*forth.low * *back.high, 1, 1e-5);
  EXPECT_LT(*forth.low, 1.2);
  EXPECT_GT(*forth.high, 1.2);
}

TEST(Verdict, NeedsTheWholeIntervalOnOneSideOfTheThreshold) {
  EXPECT_EQ(VerdictOn({1.1, 1.031, 1.2}, 0.03), Verdict::kSlower);
  EXPECT_EQ(VerdictOn({1.1, 1.029, 1.2}, 0.03), Verdict::kInconclusive);
  EXPECT_EQ(VerdictOn({0.9, 0.8, 0.969}, 0.03), Verdict::kFaster);
  EXPECT_EQ(VerdictOn({1.02, 1.01, 1.025}, 0.03), Verdict::kSame);
}

}  // namespace
}  // namespace commreplay
