#include "replay/analysis/comparison/comparison.h"

#include <algorithm>
#include <random>

#include "gtest/gtest.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/result/result.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

struct Job {
  int classes = 4;
  // Of the class of 1 byte, which takes 100 us like each of the others.
  double ratio = 1;
  // Of the transfers, the part that the step waits for.
  double exposed = 1;
  double noise = 0.01;
};

// Skewed noise, on a machine that slows with each launch.
struct Rounds {
  std::vector<Measurement> baseline;
  std::vector<Measurement> candidate;
  std::mt19937_64 random{1};
  int launches = 0;

  Measurement Launch(const Job& job, double ratio) {
    Measurement launch{.step_us = 100,
                       .backend = "nccl",
                       .library_path = "/lib/libnccl.so.2",
                       .library_version = "2.28.9",
                       .environment = {{"pace", "recorded"}}};
    const double drift = 1 + job.noise * ++launches;
    for (int size = 1; size <= job.classes; ++size) {
      const double noise = 1 + job.noise * std::lognormal_distribution()(random);
      const double time = 100 * (size == 1 ? ratio : 1) * drift * noise;
      launch.classes.push_back(
          {.id = {"0", GlobalRank(0), Kind::kAllReduce, Bytes(size)}, .transfer_us = time});
      launch.step_us += job.exposed * time;
    }
    return launch;
  }

  Comparison Add(int count, const Job& job, const ComparisonRule& rule = {}) {
    for (int round = 0; round < count; ++round) {
      const bool baseline_first = random() % 2 == 0;
      if (baseline_first) baseline.push_back(Launch(job, 1));
      candidate.push_back(Launch(job, job.ratio));
      if (!baseline_first) baseline.push_back(Launch(job, 1));
    }
    return CompareRounds(baseline, candidate, rule);
  }
};

bool Says(const Comparison& comparison, NoteCode code) { return HasNote(comparison.notes, code); }

TEST(CompareRounds, NamesTheClassThatChanged) {
  const Comparison comparison = Rounds().Add(20, {.ratio = 2});
  EXPECT_EQ(comparison.verdict, Verdict::kSlower);
  EXPECT_EQ(std::ranges::count_if(comparison.classes, &ClassChange::changed), 1);
  const ClassChange& change = comparison.classes.front();
  EXPECT_EQ(change.id.size, Bytes(1));
  EXPECT_LT(change.estimate.low, 2);
  EXPECT_GT(change.estimate.high, 2);
  EXPECT_GT(change.share, 0.9);
  EXPECT_FALSE(Says(comparison, NoteCode::kTransfersHidden));
}

TEST(CompareRounds, RarelyNamesAnyOfManyUnchangedClassesOverRepeatedLooks) {
  int alarms = 0;
  for (int seed = 0; seed < 40; ++seed) {
    Rounds rounds{.random = std::mt19937_64(seed)};
    bool named = false;
    for (int look = 0; look < 3; ++look) named |= rounds.Add(7, {.classes = 20}).classes[0].changed;
    alarms += named;
  }
  EXPECT_LE(alarms, 4);
}

TEST(CompareRounds, NamesAClassAfterTheRoundsThatItAsksFor) {
  const Job job{.classes = 3000, .ratio = 3, .noise = 0};
  const int needed = RoundsToNameClasses(Rounds().Launch(job, 1), {});
  Rounds rounds;
  const Comparison early = rounds.Add(needed - 1, job);
  EXPECT_FALSE(early.classes.front().changed);
  EXPECT_TRUE(Says(early, NoteCode::kTooFewRounds));
  const Comparison enough = rounds.Add(1, job);
  EXPECT_TRUE(enough.classes.front().changed);
  EXPECT_EQ(std::ranges::count_if(enough.classes, &ClassChange::tested), kMostTestedClasses);
  EXPECT_TRUE(Says(enough, NoteCode::kClassesLimited));
}

TEST(CompareRounds, TooFewRoundsGiveNoVerdict) {
  EXPECT_FALSE(CompareRounds({}, {}, {}).step);
  const Comparison comparison = Rounds().Add(2, {.ratio = 9});
  EXPECT_EQ(comparison.verdict, Verdict::kInconclusive);
  EXPECT_TRUE(Says(comparison, NoteCode::kTooFewRounds));
}

TEST(CompareRounds, SaysWhenComputeHidesTheChange) {
  const Comparison comparison = Rounds().Add(15, {.ratio = 2, .exposed = 0});
  EXPECT_EQ(comparison.verdict, Verdict::kSame);
  EXPECT_TRUE(Says(comparison, NoteCode::kTransfersHidden));
}

TEST(CompareRounds, WarnsOfTheSameLibraryUnlessSettingsWereTheQuestion) {
  Rounds rounds;
  EXPECT_TRUE(Says(rounds.Add(2, {}), NoteCode::kSameLibrary));
  for (Measurement& launch : rounds.candidate) launch.environment["NCCL_ALGO"] = "Tree";
  const Comparison comparison = rounds.Add(0, {});
  EXPECT_FALSE(Says(comparison, NoteCode::kSameLibrary));
  ASSERT_EQ(comparison.environment.size(), 1);
  EXPECT_EQ(comparison.environment[0].baseline, std::nullopt);
  EXPECT_EQ(comparison.environment[0].candidate, "Tree");
  const ComparisonRule of_releases{.expects_other_library = true};
  EXPECT_TRUE(Says(rounds.Add(0, {}, of_releases), NoteCode::kOtherLibraryNotLoaded));
  for (Measurement& launch : rounds.candidate) launch.library_path = "/copy/libnccl.so.2";
  EXPECT_TRUE(Says(rounds.Add(0, {}, of_releases), NoteCode::kSameLibraryVersion));
  for (Measurement& launch : rounds.candidate) launch.library_version = "2.29.2";
  const Comparison of_two = rounds.Add(0, {}, of_releases);
  EXPECT_FALSE(Says(of_two, NoteCode::kSameLibraryVersion) ||
               Says(of_two, NoteCode::kOtherLibraryNotLoaded));
}

TEST(CompareRounds, CarriesCaveatsOfAnyLaunchAndSkipsUntimedClasses) {
  Rounds rounds;
  rounds.Add(3, {});
  AddNote(rounds.candidate[2].notes, NoteCode::kCoresOversubscribed, "Cores are oversubscribed.");
  rounds.candidate[1].classes[0].transfer_us.reset();
  rounds.baseline[1].environment["hosts"] = "other";
  const Comparison comparison = rounds.Add(0, {});
  EXPECT_TRUE(Says(comparison, NoteCode::kCoresOversubscribed));
  EXPECT_TRUE(Says(comparison, NoteCode::kLaunchesDiffer));
  EXPECT_EQ(comparison.classes.size(), 3);
}

TEST(CompareRounds, ExplainsMediansThatDisagreeWithTheChange) {
  const std::vector<Measurement> baseline = {{.step_us = 100}, {.step_us = 48000}};
  const std::vector<Measurement> candidate = {{.step_us = 47000}, {.step_us = 47000}};
  EXPECT_TRUE(Says(CompareRounds(baseline, candidate, {}), NoteCode::kMediansDisagree));
  EXPECT_FALSE(Says(CompareRounds(baseline, baseline, {}), NoteCode::kMediansDisagree));
}

TEST(MeasurementOf, SumsAClassWithinEachIterationAndListsWhatRanksDisagreeOn) {
  Result result{.groups = {{.name = "tp", .members = {GlobalRank(1), GlobalRank(0)}}},
                .replayed = {.step_us = 7}};
  const CallClass call_class{.kind = Kind::kAllGather, .size = Bytes(64)};
  result.calls = {{.call_class = call_class, .transfer_samples_us = {1, 9, 2}},
                  {.call_class = call_class, .transfer_samples_us = {9, 1, 2}}};
  const BackendInfo nccl{.name = "nccl", .library_version = "2.28.9"};
  result.ranks = {{.environment = {.host = "a",
                                   .device_backend = nccl,
                                   .variables = {{"NCCL_BUFFSIZE", "0x10"}},
                                   .settings = {{"NCCL_BUFFSIZE", "0x10", "16"},
                                                {"NCCL_BUFFSIZE", "overridden"}}}},
                  {.environment = {.host = "b", .device_backend = nccl}}};
  const Measurement measurement = MeasurementOf(result);
  EXPECT_EQ(measurement.step_us, 7);
  EXPECT_EQ(measurement.library_version, "2.28.9");
  ASSERT_EQ(measurement.classes.size(), 1);
  EXPECT_EQ(measurement.classes[0].transfer_us, 10);
  EXPECT_EQ(measurement.classes[0].count, 2);
  EXPECT_EQ(measurement.classes[0].group_hosts, 2);
  EXPECT_EQ(measurement.environment.at("hosts"), "a | b");
  EXPECT_EQ(measurement.environment.at("NCCL_BUFFSIZE"), "16 | (unset)");
}

TEST(MeasurementOf, SaysWhatCameOfEachSetting) {
  const RankEnvironment rank = {
      .variables = {{"ODD", "a | b (no effect)"}},
      .settings = {{"USED", "1", "1"}, {"IGNORED", "2"}, {"VARIES", "3", "3"}}};
  Result result = {.ranks = {{.environment = rank}, {.environment = rank}}};
  result.ranks[1].environment.settings[2].effective.reset();
  using enum SettingOutcome;
  EXPECT_EQ(MeasurementOf(result).settings,
            (std::map<std::string, SettingOutcome>{{"ODD", kEffective},
                                                   {"USED", kEffective},
                                                   {"IGNORED", kIgnored},
                                                   {"VARIES", kRanksDiffer}}));
}

TEST(MergeNotes, NamesTheVariantsOfANoteThatIsNotTrueOfAll) {
  const Note shared = MakeNote(NoteCode::kMockLibraries, "Mocks.");
  const std::vector<NotesOfVariant> variants = {
      {"a", {shared}}, {"b", {MakeNote(NoteCode::kCoresBusy, "Busy."), shared}}};
  EXPECT_EQ(MergeNotes(variants),
            (Notes{shared, MakeNote(NoteCode::kCoresBusy, "variant b: Busy.")}));
}

}  // namespace
}  // namespace commreplay
