#include "replay/experiment/iteration_keeper.h"

#include <functional>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "replay/analysis/analyse.h"
#include "replay/analysis/statistics.h"
#include "replay/report/result_text.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using testing::Contains;
using testing::HasSubstr;

// What differs from one iteration to another, in nanoseconds.
struct Disturbance {
  // Of each call.
  int64_t transfer = 50'000;
  // `late_rank` comes this late to the second call.
  int64_t late = 0;
  int32_t late_rank = 1;
};
using Disturbances = std::function<Disturbance(int32_t iteration)>;

int64_t Jitter(int32_t iteration) { return int64_t{iteration} * 7919 % 2003; }

class IterationKeeperTest : public testing::Test {
 protected:
  // Three all-reduces in one step.
  void MakeJob(int32_t world_size) {
    std::vector<RankWriter> ranks = Writers(world_size);
    for (RankWriter& rank : ranks) {
      rank.Step(1, Us(0, 1000));
      for (const int64_t start : {100, 400, 700})
        rank.Timed({AllReduce(250)}, start, Us(start, start + 50));
    }
    job_ = *Checked(ranks);
    plan_ = OutlineJob(job_, Pace::kRecorded);
  }

  static RankTimings TimesOf(int32_t rank, const Disturbance& disturbance) {
    PassTimings times;
    Nanos now{0};
    for (int call = 0; call < 3; ++call) {
      const Nanos late(call == 1 ? disturbance.late : 0);
      const Nanos start = now + Us(100) + (rank == disturbance.late_rank ? late : Nanos(0));
      now += Us(100) + late + Nanos(disturbance.transfer);
      times.calls.push_back({start, now});
    }
    times.steps.push_back({Nanos(0), now});
    return {.rank = GlobalRank(rank),
            .environment = {"host", 64, 64, BackendInfo{.name = "nccl"}},
            .iterations = {times}};
  }

  // Sets `whole_` to the analysis of all the times, which never went through a log.
  void Log(int32_t finished, int32_t requested, const Disturbances& disturbances) {
    std::filesystem::remove(path_);
    const int32_t world_size = job_.workload.world_size;
    IterationLog log;
    const LoggedRun run{{}, {.iterations = requested}, world_size, SamplingFor(job_.workload)};
    ASSERT_TRUE(log.Create(path_, run).ok());
    IterationKeeper keeper(log);
    std::vector<RankTimings> all;
    for (int32_t iteration = 0; iteration < finished; ++iteration) {
      for (int32_t rank = 0; rank < world_size; ++rank) {
        const RankTimings times = TimesOf(rank, disturbances(iteration));
        ASSERT_TRUE(keeper.Add(Encode(times)).ok());
        if (iteration == 0) all.push_back(times);
        if (iteration > 0) all[rank].iterations.push_back(times.iterations.front());
      }
    }
    whole_ = Analyse(job_, plan_, {}, all);
  }

  Result FromLog(int64_t most_times = kMostTimesInResult) {
    return AnalyseLog(job_, plan_, {}, LogReader::Open(path_).value(), most_times).value();
  }

  std::vector<double> WholeSteps(int32_t first, int32_t count) const {
    std::vector<double> steps;
    for (const Totals& each : std::span(whole_.iterations).subspan(first - 1, count))
      steps.push_back(*each.step_us);
    return steps;
  }

  const ScratchDirectory scratch_;
  const std::filesystem::path path_ = scratch_.path() / "log";
  CheckedJob job_;
  JobPlan plan_;
  Result whole_;
};

Disturbance Steady(int32_t iteration) { return {50'000 + Jitter(iteration)}; }

TEST_F(IterationKeeperTest, AnOrdinaryRunKeepsEverything) {
  MakeJob(3);
  Log(99, 99, Steady);
  EXPECT_EQ(EncodeDocument(FromLog()), EncodeDocument(whole_));

  Log(1000, 1000, Steady);
  Result result = FromLog();
  EXPECT_EQ(result.series.value().step.median_us, whole_.replayed.step_us);
  result.series.reset();
  EXPECT_EQ(EncodeDocument(result), EncodeDocument(whole_));
}

TEST_F(IterationKeeperTest, ALongRunHasTheFiguresOfAllItsIterations) {
  constexpr int32_t kIterations = 5003;
  MakeJob(2);
  Log(kIterations, INT32_MAX, Steady);
  const Result result = FromLog();
  EXPECT_TRUE(HasNote(result.notes, NoteCode::kIterationsSampled));
  const StepSeries& series = result.series.value();
  const std::vector<double> steps = WholeSteps(1, kIterations);
  EXPECT_NEAR(*result.replayed.step_us / *Median(steps), 1, 1e-4);
  EXPECT_NEAR(series.p99_us / *Quantile(steps, 0.99), 1, 1e-4);
  EXPECT_NEAR(series.step.mean_us, *Mean(steps), 1e-6);
  EXPECT_EQ(series.step.min_us, std::ranges::min(steps));
  EXPECT_EQ(series.step.max_us, std::ranges::max(steps));
  EXPECT_EQ(series.step.stalls, 0);
  EXPECT_NEAR(series.drift.value(), 1, 0.002);
  int32_t next = 1;
  for (const SeriesWindow& window : series.windows) {
    ASSERT_EQ(window.first, next);
    EXPECT_EQ(window.step.median_us, Median(WholeSteps(next, window.step.iterations)));
    next += window.step.iterations;
  }
  EXPECT_EQ(next, kIterations + 1);

  ASSERT_EQ(result.sampled_iterations.size(), 1000);
  for (size_t index = 0; index < 1000; ++index) {
    const int32_t own = result.sampled_iterations[index] - 1;
    ASSERT_EQ(result.iterations[index].step_us, steps[own]);
    ASSERT_EQ(result.calls[2].transfer_samples_us[index], whole_.calls[2].transfer_samples_us[own]);
    ASSERT_EQ(result.ranks[1].passes[index].calls, whole_.ranks[1].passes[own].calls);
  }
  EXPECT_NEAR(*result.replayed.transfer_us / *whole_.replayed.transfer_us, 1, 0.003);
}

TEST_F(IterationKeeperTest, ShowsADriftAndOneStallThatTheSampleLacks) {
  constexpr int32_t kIterations = 10'000;
  IterationSample sample(1000);
  int32_t stalled = 0;
  while (sample.AddNext() || stalled < 6000) ++stalled;
  MakeJob(3);
  // The step grows from 450 to 540 us, so from 454.5 in the first tenth to 535.5 in the last.
  Log(kIterations, kIterations, [&](int32_t iteration) {
    return Disturbance{50'000 + 3 * iteration, iteration == stalled ? 7'000'000 : 0, 2};
  });
  const Result result = FromLog();
  const StepSeries& series = result.series.value();
  EXPECT_NEAR(series.drift.value(), 535.5 / 454.5, 1e-3);
  EXPECT_EQ(series.step.stalls, 1);
  EXPECT_EQ(series.windows[stalled / 100].step.stalls, 1);
  EXPECT_THAT(result.sampled_iterations, testing::Not(Contains(stalled + 1)));
  const SlowIteration& slow = series.slowest.front();
  EXPECT_EQ(slow.number, stalled + 1);
  EXPECT_EQ(slow.step_us, whole_.iterations[stalled].step_us);
  EXPECT_EQ(slow.delayed.value().call, 1);
  EXPECT_EQ(slow.delayed->last_to_arrive, GlobalRank(2));
  EXPECT_NEAR(slow.delayed->max_wait_us, 7000, 1e-6);
  EXPECT_EQ(series.slowest[1].number, kIterations);
  // Every iteration was the slowest so far.
  EXPECT_LT(LogReader::Open(path_)->ReadAll()->front().iterations.size(), 3700);

  const std::string text = FormatResult(result, Detail::kSummary);
  EXPECT_THAT(text, HasSubstr("+17.8%"));
  EXPECT_THAT(text, HasSubstr(fmt::format(" {} ", stalled + 1)));
}

TEST_F(IterationKeeperTest, ShowsASlowPeriodThatIsNeitherAStallNorADrift) {
  MakeJob(2);
  Log(2000, 2000, [](int32_t iteration) {
    return Disturbance{iteration >= 500 && iteration < 600 ? 500'000 : 50'000};
  });
  const Result result = FromLog();
  EXPECT_EQ(result.series->step.stalls, 0);
  EXPECT_EQ(result.series->drift, 1);
  EXPECT_THAT(NotesText(result.notes),
              HasSubstr("5 of 100 windows, between iterations 501 and 600"));
  EXPECT_THAT(NotesText(result.notes), HasSubstr("at most 4.0 times"));
  EXPECT_THAT(FormatResult(result, Detail::kSummary), HasSubstr("501-520"));
}

TEST_F(IterationKeeperTest, NamesTheCallOfEachOfManyStallsOfNearlyOneLength) {
  MakeJob(2);
  Log(20'000, 20'000, [](int32_t iteration) {
    const int64_t late = iteration % 100 == 50 ? 200'000'000 + 400 * Jitter(iteration) : 0;
    return Disturbance{50'000 + Jitter(iteration), late};
  });
  const std::vector<SlowIteration> slowest = FromLog().series.value().slowest;
  ASSERT_EQ(slowest.size(), 10);
  for (const SlowIteration& slow : slowest) EXPECT_EQ(slow.delayed.value().call, 1);
}

TEST_F(IterationKeeperTest, ALargeJobKeepsTheCallsOfSomeRanksAndTheFiguresOfAll) {
  MakeJob(40);
  Log(5, 5, [](int32_t iteration) { return Disturbance{50'000 + Jitter(iteration), 9000, 23}; });
  // A rank has four times in each iteration.
  Result result = FromLog(6 * 4 * 5);
  EXPECT_TRUE(HasNote(result.notes, NoteCode::kRanksSampled));
  EXPECT_EQ(result.sampled_ranks.size(), 6);
  EXPECT_THAT(result.sampled_ranks, Contains(GlobalRank(23)));
  for (RankResult& rank : whole_.ranks) {
    if (std::ranges::count(result.sampled_ranks, rank.rank) > 0) continue;
    rank.calls = rank.streams = {};
    rank.recorded = {};
    rank.stream_names = {};
    for (PassTimings& pass : rank.passes) pass.calls = {};
  }
  whole_.sampled_ranks = result.sampled_ranks;
  whole_.notes.push_back(result.notes.back());
  EXPECT_EQ(EncodeDocument(result), EncodeDocument(whole_));
}

TEST_F(IterationKeeperTest, ALogGivesASmallerSampleToo) {
  MakeJob(2);
  Log(3000, 3000, Steady);
  const Result small = FromLog(0);
  const Result large = FromLog();
  EXPECT_EQ(small.iterations.size(), 9);
  EXPECT_THAT(small.sampled_iterations, testing::IsSubsetOf(large.sampled_iterations));
  EXPECT_EQ(small.replayed.step_us, large.replayed.step_us);

  // Two windows have no first and last tenth.
  Log(25, 25, Steady);
  EXPECT_EQ(FromLog(0).series.value().drift, std::nullopt);
}

TEST(IterationSample, IsEvenOverTimeAndOverAnyPeriod) {
  IterationSample sample(1000);
  int entered = 0;
  for (int index = 0; index < 100'000; ++index) entered += sample.AddNext();
  // 1000 (1 + ln 100).
  EXPECT_NEAR(entered, 5605, 250);
  std::array<int, 10> by_tenth{};
  std::array<int, 10> by_phase{};
  for (const int32_t index : sample.Indices()) {
    ++by_tenth[index / 10'000];
    ++by_phase[index % 10];
  }
  for (const auto& counts : {by_tenth, by_phase})
    EXPECT_THAT(counts, testing::Each(testing::AllOf(testing::Gt(65), testing::Lt(135))));
}

}  // namespace
}  // namespace commreplay
