// Short versions of verdict_study, and the cases that it is made of.

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/experiment/regress/regress.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "tests/replay/experiment/regress/simulated_launches.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using enum Verdict;

TEST(VerdictStudy, LevelLaunchesReachSameWithoutAnAlarm) {
  for (const Scenario& scenario : {Scenario{.noise = 0.03}, Scenario{.noise = 0.03, .skewed = true},
                                   Scenario{.noise = 0.03, .drift = 0.005}}) {
    EXPECT_EQ(Study(scenario, 20).Count(kSame), 20);
  }
  const Study noisy({.noise = 0.05}, 20);
  EXPECT_GE(noisy.Count(kSame), 17);
  EXPECT_EQ(noisy.Count(kSame) + noisy.Count(kInconclusive), 20);
}

TEST(VerdictStudy, OutliersOfTheHostRaiseNoAlarmAndLetItEnd) {
  const Study study({.of_baseline = {0.05, 3}, .of_candidate = {0.05, 3}}, 40);
  EXPECT_EQ(study.Count(kSlower) + study.Count(kFaster), 0);
  EXPECT_EQ(study.same_despite_slow_side, 0);
  EXPECT_GE(study.Count(kSame), 28);
  EXPECT_LT(study.RoundsAt(75), 100);
}

TEST(VerdictStudy, HeavyNoiseRaisesAtMostOneAlarmInAHundred) {
  const Study study({.noise = 0.5}, 300, {.max_rounds = 20});
  EXPECT_LE(study.Count(kSlower) + study.Count(kFaster), 3);
}

TEST(VerdictStudy, FindsSmallSlowdowns) {
  EXPECT_GE(Study({.noise = 0.03, .ratio = 1.05}, 20).Count(kSlower), 18);
  EXPECT_EQ(Study({.noise = 0.05, .ratio = 1.1}, 20).Count(kSlower), 20);
}

TEST(VerdictStudy, SlowLaunchesAreNeverTheSameOnceSeen) {
  for (const SlowMode mode : {SlowMode{0.1, 3}, SlowMode{0.2, 2}}) {
    const Study worse({.of_candidate = mode}, 12);
    const Study better({.of_baseline = mode}, 12);
    EXPECT_EQ(worse.same_despite_slow_side + better.same_despite_slow_side, 0);
    EXPECT_EQ(worse.Count(kFaster) + better.Count(kSlower), 0);
    EXPECT_LE(worse.Count(kInconclusive) + better.Count(kInconclusive), 4);
  }
  const Study patient({.of_candidate = {0.2, 2}}, 12, {.min_rounds = 30});
  EXPECT_EQ(patient.Count(kSlower), 12);
}

TEST(VerdictStudy, AStallOfTheBaselineDoesNotHideSlowLaunches) {
  const Study study({.of_candidate = {0.2, 2}, .baseline_stall = 10}, 12);
  EXPECT_EQ(study.Count(kSame) + study.Count(kFaster), 0);
  EXPECT_GE(study.Count(kSlower), 8);
}

TEST(VerdictStudy, GivesUpWhereNoVerdictIsWithinReachUnlessTheRoundsWereGiven) {
  const Study study({.noise = 0.3}, 20);
  EXPECT_EQ(study.RoundsAt(0), 30);
  EXPECT_LE(study.RoundsAt(50), 35);
  EXPECT_EQ(Simulate({.noise = 0.3}, 1, {.max_rounds = 40, .gives_up = false}).outcome.rounds, 40);
}

TEST(VerdictStudy, ForecastsTheRoundsWithinAFactorOfTwo) {
  int asked = 0;
  int near = 0;
  for (uint32_t seed = 0; seed < 20; ++seed) {
    const Outcome early = Simulate({.noise = 0.04}, seed, {.max_rounds = 25}).outcome;
    if (!early.more_rounds) continue;
    EXPECT_THAT(early.advice, HasSubstr(fmt::format("about {} more round", *early.more_rounds)));
    const int64_t forecast = early.rounds + *early.more_rounds;
    const int64_t taken = Simulate({.noise = 0.04}, seed).outcome.rounds;
    ++asked;
    near += forecast <= 2 * taken && taken <= 2 * forecast;
  }
  EXPECT_GE(asked, 15);
  EXPECT_GE(near, asked * 2 / 3);
}

// The baseline always takes 100 us.
absl::StatusOr<Regression> Regressed(const std::function<Trial(int32_t round)>& of_candidate,
                                     const StoppingRule& rule = {}, int64_t budget = 0) {
  ScriptedTrials trials(
      [&](const Round& round, const Variant& variant) {
        return variant.name == "old" ? Takes(100) : of_candidate(round.number);
      },
      {.noise = 0, .budget = budget});
  return Regress(
      trials,
      {.baseline = {"old"}, .candidates = {{"new"}}, .rule = rule, .wants_reproducer = false}, {},
      Pace::kAsap, {});
}

TEST(SlowLaunches, AreSlowerByTheirMeanAndShowBothModes) {
  const Regression regression =
      Regressed([](int32_t round) { return Takes(round % 5 == 4 ? 200 : 100); },
                {.min_rounds = 100})
          .value();
  const Comparison& comparison = regression.outcomes.front().comparison;
  EXPECT_EQ(comparison.verdict, kSlower);
  EXPECT_DOUBLE_EQ(comparison.step->ratio, 1.2);
  EXPECT_THAT(comparison.answer,
              AllOf(HasSubstr("+20.0% in the mean"), HasSubstr("20% of the candidate's launches")));
  EXPECT_TRUE(HasNote(regression.notes, NoteCode::kSlowLaunches));
  EXPECT_THAT(MarkdownOf(regression),
              HasSubstr("| candidate | 80/100 (80%) | 100 us | 20/100 (20%) | 200 us | 120 us |"));
  EXPECT_THAT(FormatRegression(regression, Detail::kSummary), HasSubstr("20/100 (20%)"));
}

TEST(SlowLaunches, OneIsNeitherSameNorSlower) {
  const Outcome outcome =
      Regressed([](int32_t round) { return Takes(round == 2 ? 300 : 100); })->outcomes.front();
  EXPECT_EQ(outcome.comparison.verdict, kInconclusive);
  EXPECT_EQ(outcome.ending, Ending::kOutOfReach);
  EXPECT_LT(outcome.rounds, 70);
}

TEST(SlowLaunches, SameSaysWhatRateItCannotRuleOut) {
  const auto level = [](int32_t) { return Takes(100); };
  // 0.025 to the power of 1/7 is 0.590, and to that of 1/36 it is 0.903.
  EXPECT_THAT(Regressed(level)->outcomes.front().comparison.answer,
              HasSubstr("Its 7 launches cannot rule out that up to 41% of launches are slow."));
  EXPECT_THAT(Regressed(level, {.min_rounds = 36})->outcomes.front().comparison.answer,
              HasSubstr("up to 10% of"));
}

TEST(Failures, AreGivenAsRates) {
  const Regression regression =
      Regressed([](int32_t round) { return round == 1 ? Fails("lost") : Takes(100); }).value();
  EXPECT_EQ(regression.verdict, kSame);
  EXPECT_THAT(MarkdownOf(regression), HasSubstr("| 0/8 (0%) | 1/8 (12%) |"));
  EXPECT_THAT(regression.outcomes.front().comparison.answer,
              HasSubstr("The candidate failed in 1 of 8 launches, and the baseline in 0."));
}

TEST(Failures, ThatRecurForTheCandidateAloneAreNotCleared) {
  for (const double step_us : {100, 80}) {
    const Regression regression =
        Regressed([&](int32_t round) {
          return round == 1 || round == 4 ? Fails("segmentation fault") : Takes(step_us);
        }).value();
    EXPECT_EQ(regression.verdict, kInconclusive);
    EXPECT_THAT(MarkdownOf(regression), HasSubstr("Only the candidate failed"));
  }
}

TEST(Failures, AHangOfTheCandidateAloneIsNotCleared) {
  for (const double step_us : {100, 80}) {
    const Regression regression =
        Regressed([&](int32_t round) {
          return round == 1 ? Trial{.error = "stuck", .hung = true} : Takes(step_us);
        }).value();
    EXPECT_EQ(regression.verdict, kInconclusive);
    EXPECT_THAT(MarkdownOf(regression), AllOf(HasSubstr("| 1/30 (3.3%) | 0/30 (0%) |"),
                                              HasSubstr("Only the candidate hung")));
  }
}

TEST(Budget, IsRefusedAfterTheFirstRoundIfItCannotGiveAVerdict) {
  int launches = 0;
  const auto counted = [&](int32_t) {
    ++launches;
    return Takes(100);
  };
  EXPECT_THAT(Message(Regressed(counted, {}, 13).status()),
              AllOf(HasSubstr("--max-time 13 cannot"), HasSubstr("7 rounds, or about 14 s")));
  EXPECT_EQ(launches, 1);
  EXPECT_EQ(Regressed(counted, {}, 15)->verdict, kSame);
  EXPECT_EQ(Regressed([](int32_t) { return Fails("lost"); }, {}, 4)->outcomes.front().ending,
            Ending::kNotMeasured);
}

// The pace is enough for 36 rounds until the twelfth, from which the candidate spends the time.
TEST(Budget, ThatEndsShortOfTheLeastRoundsKeepsSlowerAndClearsNoOne) {
  class SlowingTrials : public ScriptedTrials {
   public:
    using ScriptedTrials::ScriptedTrials;
    double TimeSpent() const override {
      return history().size() < 24 ? ScriptedTrials::TimeSpent() : 1;
    }
  };
  for (const bool loses_a_round : {false, true}) {
    for (const double step_us : {80, 100, 200}) {
      SlowingTrials trials(
          [&](const Round& round, const Variant& variant) {
            if (variant.name == "old") return Takes(100);
            return loses_a_round && round.number == 1 ? Fails("lost") : Takes(step_us);
          },
          {.noise = 0, .budget = 100});
      const absl::StatusOr<Regression> regression = Regress(trials,
                                                            {.baseline = {"old"},
                                                             .candidates = {{"new"}},
                                                             .rule = {.min_rounds = 36},
                                                             .wants_reproducer = false},
                                                            {}, Pace::kAsap, {});
      ASSERT_TRUE(regression.ok()) << regression.status();
      const Outcome& outcome = regression->outcomes.front();
      EXPECT_EQ(outcome.rounds, loses_a_round ? 11 : 12);
      EXPECT_EQ(regression->verdict, step_us > 100 ? kSlower : kInconclusive);
      if (step_us > 100) continue;
      EXPECT_EQ(outcome.ending, Ending::kTimeBudget);
      EXPECT_EQ(outcome.more_rounds, 36 - outcome.rounds);
    }
  }
}

}  // namespace
}  // namespace commreplay
