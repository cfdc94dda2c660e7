#include "replay/experiment/regress/rounds.h"

#include <map>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/experiment/regress/regress.h"
#include "tests/support/jobs.h"
#include "tests/support/scripted_trials.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// A variant's name is its step time.
Trial AsNamed(const Round& /*round*/, const Variant& variant) {
  return Takes(std::stod(variant.name));
}

std::vector<Outcome> Against100(Trials& trials, const std::vector<Variant>& candidates,
                                const StoppingRule& rule = {}, bool verify = false) {
  InterleavedRounds rounds(trials, {.stage = "compare", .verify = verify}, {.name = "100"},
                           candidates, rule);
  EXPECT_EQ(rounds.RunToClasses(), absl::OkStatus());
  return rounds.Outcomes();
}

TEST(InterleavedRounds, StopsEachCandidateAtItsVerdictAndSharesTheErrorRate) {
  ScriptedTrials trials(AsNamed);
  const std::vector<Outcome> outcomes =
      Against100(trials, {{"120"}, {"80"}, {"100.1"}, {"103"}}, {.max_rounds = 30});
  EXPECT_EQ(outcomes[0].comparison.verdict, Verdict::kSlower);
  EXPECT_EQ(outcomes[1].comparison.verdict, Verdict::kFaster);
  EXPECT_EQ(outcomes[2].comparison.verdict, Verdict::kSame);
  EXPECT_EQ(outcomes[3].comparison.verdict, Verdict::kInconclusive);
  EXPECT_EQ(outcomes[3].ending, Ending::kMaxRounds);
  EXPECT_DOUBLE_EQ(outcomes[0].comparison.rule.error_rate, 0.05 / 4);
  EXPECT_EQ(trials.LaunchesOf("120"), FewestRoundsFor(0.05 / 4));
  EXPECT_EQ(trials.LaunchesOf("103"), 30);
  EXPECT_EQ(trials.LaunchesOf("100"), 30);

  EXPECT_EQ(OverallVerdict(outcomes), Verdict::kSlower);
  EXPECT_EQ(OverallVerdict(std::span(outcomes).subspan(1)), Verdict::kInconclusive);
  EXPECT_EQ(OverallVerdict(std::span(outcomes).subspan(1, 2)), Verdict::kFaster);
  EXPECT_EQ(OverallVerdict(std::span(outcomes).subspan(2, 1)), Verdict::kSame);
}

TEST(InterleavedRounds, RarelyRaisesAFalseAlarmAndRarelyMissesASlowdown) {
  int false_alarms = 0;
  int found = 0;
  for (uint32_t seed = 0; seed < 40; ++seed) {
    ScriptedTrials level(AsNamed, {.seed = seed, .noise = 0.05});
    false_alarms += OverallVerdict(Against100(level, {{"100.0"}})) == Verdict::kSlower;
    ScriptedTrials slowed(AsNamed, {.seed = seed, .noise = 0.03});
    found += OverallVerdict(Against100(slowed, {{"110"}})) == Verdict::kSlower;
  }
  EXPECT_LE(false_alarms, 2);
  EXPECT_GE(found, 38);
}

// Of 20 classes, the first takes `first_us`.
std::vector<ClassTime> Classes(double first_us) {
  std::vector<ClassTime> classes;
  for (int64_t size = 1; size <= 20; ++size) {
    classes.push_back({.id = {.group = "0", .kind = Kind::kAllReduce, .size = Bytes(size)},
                       .count = 1,
                       .transfer_us = size == 1 ? first_us : 4});
  }
  return classes;
}

TEST(InterleavedRounds, RunsOnUntilItCanNameTheClasses) {
  ScriptedTrials trials([](const Round&, const Variant& variant) {
    return Takes(std::stod(variant.name), Classes(std::stod(variant.name) - 76));
  });
  const Comparison comparison = Against100(trials, {{"120"}}).front().comparison;
  EXPECT_GT(trials.LaunchesOf("120"), FewestRoundsFor(0.05));
  EXPECT_LT(trials.LaunchesOf("120"), 30);
  EXPECT_TRUE(comparison.classes[0].changed);
  EXPECT_EQ(comparison.classes[0].id.size, Bytes(1));
  EXPECT_FALSE(comparison.classes[1].changed);
}

TEST(InterleavedRounds, AVerdictStandsIfTheRoundsForClassesBlurIt) {
  ScriptedTrials trials([](const Round& round, const Variant& variant) {
    const bool is_slow = variant.name != "100" && round.number < FewestRoundsFor(0.05);
    return Takes(is_slow ? 120 : 100, Classes(24));
  });
  const Comparison comparison = Against100(trials, {{"fickle"}}).front().comparison;
  EXPECT_EQ(comparison.verdict, Verdict::kSlower);
  EXPECT_GT(comparison.step->low, 1.03);
}

TEST(InterleavedRounds, PairsOnlyRoundsInWhichBothSidesWereMeasured) {
  ScriptedTrials trials(
      [](const Round& round, const Variant& variant) {
        if (round.number == (variant.name == "100" ? 1 : 3)) return Fails("lost a rank");
        // Pairing across rounds would show this drift.
        return Takes(std::stod(variant.name) * (1 + round.number));
      },
      {.noise = 0});
  const Outcome outcome = Against100(trials, {{"120"}}).front();
  EXPECT_EQ(outcome.ending, Ending::kClear);
  EXPECT_EQ(std::ssize(outcome.comparison.baseline_us), trials.LaunchesOf("120") - 2);
  EXPECT_NEAR(outcome.comparison.step->ratio, 1.2, 1e-9);
  EXPECT_TRUE(HasNote(outcome.comparison.notes, NoteCode::kRoundsLost));
}

TEST(InterleavedRounds, GivesUpOnACandidateThatFailsAndGoesOnWithTheRest) {
  ScriptedTrials trials([](const Round& round, const Variant& variant) {
    if (variant.name == "hangs") return Fails("timed out");
    return variant.name == "corrupts" ? GivesWrongData() : AsNamed(round, variant);
  });
  const std::vector<Outcome> outcomes = Against100(trials, {{"hangs"}, {"corrupts"}, {"80"}});
  EXPECT_EQ(outcomes[0].ending, Ending::kNotMeasured);
  EXPECT_EQ(outcomes[0].comparison.error, "hangs: timed out");
  EXPECT_EQ(trials.LaunchesOf("hangs"), 3);
  EXPECT_EQ(outcomes[1].ending, Ending::kWrongData);
  EXPECT_EQ(trials.LaunchesOf("corrupts"), 1);
  EXPECT_EQ(outcomes[2].comparison.verdict, Verdict::kFaster);
}

TEST(InterleavedRounds, BlamesABaselineThatFails) {
  for (const int32_t max_rounds : {1, 30}) {
    ScriptedTrials trials([](const Round& round, const Variant& variant) {
      return variant.name == "100" ? Fails("no device") : AsNamed(round, variant);
    });
    const Outcome outcome = Against100(trials, {{"120"}}, {.max_rounds = max_rounds}).front();
    EXPECT_EQ(outcome.ending, Ending::kNotMeasured);
    EXPECT_EQ(outcome.comparison.error, "100: no device");
    EXPECT_EQ(trials.LaunchesOf("120"), std::min(max_rounds, 3));
  }
}

TEST(InterleavedRounds, VerifiesUntilEachVariantHasPassedOnce) {
  std::map<int32_t, bool> verifies;
  ScriptedTrials trials([&](const Round& round, const Variant& variant) {
    verifies[round.number] = round.verify;
    return round.number == 0 && variant.name == "120" ? Fails("") : AsNamed(round, variant);
  });
  Against100(trials, {{"120"}}, {.max_rounds = 4}, /*verify=*/true);
  EXPECT_EQ(verifies, (std::map<int32_t, bool>{{0, true}, {1, true}, {2, false}, {3, false}}));
}

TEST(InterleavedRounds, StartsNoRoundThatWouldPassTheTimeBudget) {
  ScriptedTrials trials(AsNamed, {.budget = 7});
  EXPECT_EQ(Against100(trials, {{"120"}}).front().ending, Ending::kTimeBudget);
  EXPECT_EQ(trials.history().size(), 6);
}

TEST(InterleavedRounds, WarnsOfTheSameLibraryWhereAnotherWasAskedFor) {
  ScriptedTrials trials([](const Round&, const Variant& variant) {
    return Trial{.measurement = Measurement{.step_us = 100,
                                            .backend = "nccl",
                                            .library_path = "/lib/libnccl.so.2",
                                            .library_version = "2.28.9",
                                            .environment = variant.variables}};
  });
  const std::vector<Outcome> outcomes = Against100(
      trials, {{.name = "new", .library = "/new"}, {.name = "ring", .variables = {{"A", "B"}}}});
  EXPECT_TRUE(HasNote(outcomes[0].comparison.notes, NoteCode::kOtherLibraryNotLoaded));
  EXPECT_FALSE(HasNote(outcomes[1].comparison.notes, NoteCode::kSameLibrary));
}

TEST(InterleavedRounds, ACandidateThatOftenFailsIsNotClearedByItsOtherLaunches) {
  ScriptedTrials trials([](const Round& round, const Variant& variant) {
    const bool hangs = variant.name != "100" && round.number % 2 == 1;
    return hangs ? Fails("timed out") : AsNamed(round, variant);
  });
  const std::vector<Outcome> outcomes = Against100(trials, {{"80"}, {"120"}});
  EXPECT_EQ(outcomes[0].ending, Ending::kNotMeasured);
  EXPECT_EQ(outcomes[0].comparison.verdict, Verdict::kInconclusive);
  EXPECT_EQ(outcomes[1].comparison.verdict, Verdict::kSlower);
}

}  // namespace
}  // namespace commreplay
