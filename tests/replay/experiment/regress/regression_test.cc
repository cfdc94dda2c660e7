#include "replay/experiment/regress/regress.h"

#include <set>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/analysis/figures.h"
#include "replay/experiment/regress/reproducer.h"
#include "replay/plan/planner.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "replay/result/result.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "tests/support/scripted_trials.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A letter for each release: level, Slow, near the threshold (?), failing (x) or corrupting (!).
struct Bisected {
  explicit Bisected(const std::string& releases, ScriptOptions options = {})
      : trials(
            [releases](const Round&, const Variant& variant) {
              const char kind = variant.name == "old" ? '.' : releases[std::stoi(variant.name)];
              if (kind == 'x' || kind == '!') return kind == 'x' ? Fails("hung") : GivesWrongData();
              return Takes(kind == 'S' ? 120 : kind == '?' ? 103 : 100);
            },
            options) {
    RegressDesign design{.baseline = {"old"}, .bisect = true, .wants_reproducer = false};
    for (size_t index = 0; index < releases.size(); ++index)
      design.candidates.push_back({std::to_string(index)});
    regression = Regress(trials, design, {}, Pace::kAsap, {}).value();
    for (const std::string& release : regression.bisection->suspects)
      suspects.push_back(std::stoi(release));
    markdown = MarkdownOf(regression);
  }

  ScriptedTrials trials;
  Regression regression;
  std::vector<int> suspects;
  std::string markdown;
};

TEST(BisectTest, FindsTheFirstSlowReleaseWhereverItIs) {
  for (const int count : {1, 2, 3, 16}) {
    for (int first = 0; first < count; ++first) {
      const Bisected result(std::string(first, '.') + std::string(count - first, 'S'));
      EXPECT_THAT(result.suspects, ElementsAre(first));
      EXPECT_EQ(result.regression.bisection->first_slow, std::to_string(first));
      EXPECT_EQ(result.trials.history()[1].variant, std::to_string(count - 1));
      EXPECT_LE(result.regression.outcomes.size(), 5);
      double error_rate = 0;
      for (const Outcome& each : result.regression.outcomes)
        error_rate += each.comparison.rule.error_rate;
      EXPECT_LE(error_rate, 0.05 + 1e-12);
    }
  }
}

TEST(BisectTest, StopsAtANewestReleaseThatIsNotSlower) {
  const Bisected level("..S.");
  EXPECT_THAT(level.suspects, IsEmpty());
  EXPECT_EQ(level.regression.outcomes.size(), 1);
  EXPECT_EQ(level.regression.verdict, Verdict::kSame);
  EXPECT_THAT(level.markdown, HasSubstr("3, is not slower than old"));
  EXPECT_THAT(Bisected("...?").markdown, HasSubstr("3, has no verdict"));
}

TEST(BisectTest, StepsAroundAReleaseWithoutAVerdict) {
  EXPECT_THAT(Bisected("...x.SSS").suspects, ElementsAre(5));
  EXPECT_THAT(Bisected(".SS!SSSS").suspects, ElementsAre(1));
  EXPECT_THAT(Bisected("..SSx").suspects, ElementsAre(2));
}

TEST(BisectTest, GivesARangeWhereItCannotTell) {
  const Bisected result("..?xSSSS");
  EXPECT_THAT(result.suspects, ElementsAre(2, 3, 4));
  EXPECT_THAT(result.markdown, HasSubstr("one of the 3 from 2 to 4"));
  EXPECT_EQ(result.regression.bisection->first_slow, "");
}

TEST(BisectTest, GivesARangeWhenTimeRunsOut) {
  const Bisected result("...SS", {.budget = 24});
  EXPECT_THAT(result.suspects, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_LE(result.trials.history().size(), 24);
  EXPECT_THAT(result.markdown, HasSubstr("not tried"));
}

absl::StatusOr<CheckedJob> JobIn(const std::string& path) {
  absl::StatusOr<Workload> workload = LoadWorkload({&path, 1}, {});
  if (workload.ok()) workload = Reconcile(*std::move(workload), {});
  if (!workload.ok()) return workload.status();
  return CheckJob(*std::move(workload));
}

ClassId IdOf(const CheckedJob& job, const Match& match) {
  const CallClass call_class = ClassOf(job.workload, job.matching, match);
  const Group& group = job.workload.groups[call_class.group];
  return {group.name, group.members.front(), call_class.kind, call_class.size};
}

std::set<ClassId> ClassesOf(const CheckedJob& job) {
  std::set<ClassId> ids;
  for (const Match& match : job.matching.matches) ids.insert(IdOf(job, match));
  return ids;
}

class ReproducerTest : public ::testing::Test {
 protected:
  // The candidate doubles the time of one class, in those rounds for which `shows` holds.
  Regression Run(const std::function<bool(const Round&)>& shows, ScriptOptions options = {}) {
    ScriptedTrials trials(
        [&](const Round& round, const Variant& variant) {
          std::vector<ClassTime> classes;
          double step_us = 0;
          for (const ClassId& id : ClassesOf(round.job != nullptr ? *round.job : job_)) {
            const bool is_slow = variant.name == "new" && id == slower_class_ && shows(round);
            classes.push_back({.id = id, .count = 1, .transfer_us = is_slow ? 200 : 100});
            step_us += *classes.back().transfer_us;
          }
          return Takes(step_us, classes);
        },
        options);
    return Regress(trials, {.baseline = {"old"}, .candidates = {{"new"}}}, job_, Pace::kRecorded,
                   {})
        .value();
  }

  static bool Always(const Round& /*round*/) { return true; }

  CheckedJob job_ = JobIn(SourcePath("sample_traces/generated-ddp-2")).value();
  const ClassId slower_class_ = *ClassesOf(job_).rbegin();
};

TEST_F(ReproducerTest, HoldsOnlyTheSlowerClassWithoutGapsOrPaths) {
  const Regression regression = Run(Always);
  ASSERT_EQ(regression.reproducer->tries.size(), 1);
  const Comparison& confirmation = regression.reproducer->tries[0].outcome.comparison;
  EXPECT_NEAR(confirmation.step->ratio, 2, 0.05);
  EXPECT_DOUBLE_EQ(confirmation.rule.error_rate, 0.05 / 3);
  EXPECT_EQ(regression.reproducer->file, kReproducerName);

  const ScratchDirectory folder;
  const CheckedJob small = JobIn(folder.Write("small", regression.reproducer->workload)).value();
  EXPECT_THAT(ClassesOf(small), ElementsAre(slower_class_));
  EXPECT_EQ(std::ssize(small.matching.matches), regression.reproducer->tries[0].calls);
  EXPECT_FALSE(small.workload.IsTimed());
  EXPECT_EQ(small.workload.ranks[0].program->steps.size(), 1);
}

TEST_F(ReproducerTest, KeepsPrivateNotesFromTheVendor) {
  const Note open = MakeNote(NoteCode::kSizesScaled, "Sizes/2.");
  const Note closed = MakeNote(NoteCode::kUnknownCalls, "secret_operator is not replayed");
  job_.workload.notes = {open, closed};
  const ScratchDirectory folder;
  const Notes sent = JobIn(folder.Write("small", Run(Always).reproducer->workload))->workload.notes;
  EXPECT_THAT(sent, testing::IsSupersetOf({open, WithoutPrivateText(closed)}));
  EXPECT_THAT(NotesText(sent), testing::Not(HasSubstr("secret_operator")));
}

TEST_F(ReproducerTest, FallsBackToAWholeStep) {
  const Regression regression = Run([](const Round& round) {
    return round.plan == nullptr || round.plan->pace == Pace::kRecorded;
  });
  ASSERT_EQ(regression.reproducer->tries.size(), 2);
  const ScratchDirectory folder;
  const CheckedJob step = JobIn(folder.Write("step", regression.reproducer->workload)).value();
  EXPECT_EQ(3 * step.matching.matches.size(), job_.matching.matches.size());
  EXPECT_TRUE(step.workload.IsTimed());
}

TEST_F(ReproducerTest, IsNotWrittenUnlessConfirmed) {
  const Regression regression = Run([](const Round& round) { return round.job == nullptr; });
  EXPECT_EQ(regression.verdict, Verdict::kSlower);
  EXPECT_EQ(regression.reproducer->tries.size(), 3);
  EXPECT_THAT(regression.reproducer->file, IsEmpty());
  EXPECT_THAT(FormatRegression(regression, Detail::kSummary), HasSubstr("No reproducer"));
}

TEST_F(ReproducerTest, KeepsToTheTimeBudget) {
  const Regression regression = Run(Always, {.budget = 24});
  EXPECT_EQ(regression.verdict, Verdict::kSlower);
  EXPECT_LE(regression.trials.size(), 24);
  EXPECT_THAT(regression.reproducer->file, IsEmpty());
  EXPECT_THAT(MarkdownOf(regression), HasSubstr("the time budget ran out"));
}

TEST_F(ReproducerTest, IsNotSoughtWithoutASlowdown) {
  EXPECT_FALSE(Run([](const Round&) { return false; }).reproducer);
}

TEST_F(ReproducerTest, AsksForTheSameTrialsWhenStartedOver) {
  EXPECT_EQ(EncodeDocument(Run(Always)), EncodeDocument(Run(Always)));
}

// As when a larger budget finds another candidate slowest. No trial may be asked for twice.
TEST_F(ReproducerTest, SharesNoLaunchOfTheBaselineBetweenCandidates) {
  ScriptedTrials trials([](const Round&, const Variant&) { return Takes(100); });
  const Excerpt whole{"the whole job", job_.workload};
  for (const char* name : {"first", "second"}) {
    EXPECT_TRUE(FindReproducer(trials, {"old"}, {name}, {&whole, 1}, {.max_rounds = 1}).ok());
  }
}

TEST(ExcerptsTest, EveryClassOfEverySampleGivesJobsThatReadBack) {
  for (const char* sample : {"experts-4", "pipeline-3", "tensor-data-4"}) {
    const CheckedJob job = JobIn(SourcePath("sample_traces") / sample).value();
    for (const ClassId& id : ClassesOf(job)) {
      const ClassChange change{
          .id = id, .baseline_us = 1, .candidate_us = 2, .estimate = {2}, .changed = true};
      const std::vector<Excerpt> excerpts = ExcerptsOf(job, Pace::kRecorded, {&change, 1});
      ASSERT_THAT(excerpts.front().contents, HasSubstr("1 slower class")) << sample;
      ScriptedTrials trials([&](const Round& round, const Variant&) {
        EXPECT_TRUE(ClassesOf(*round.job).contains(id));
        return Takes(100);
      });
      const Reproducer found =
          FindReproducer(trials, {"old"}, {"new"}, excerpts, {.max_rounds = 1}).value();
      for (const ReproducerTry& each : found.tries)
        EXPECT_EQ(each.outcome.comparison.error, "") << sample;
    }
  }
}

}  // namespace
}  // namespace commreplay
