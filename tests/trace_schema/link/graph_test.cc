#include <functional>

#include "replay/analysis/figures.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "trace_schema/link/check/walk.h"
#include "trace_schema/link/load.h"

// A graph is right if it gives back the recorded step, and the step that another network would
// give.

namespace commreplay {
namespace {

// The typical step when each call's transfer takes `transfer(match)`.
double StepWith(const CheckedJob& job, const std::function<Nanos(int32_t)>& transfer) {
  Walk walk(job.workload, job.matching);
  walk.Advance([&](const Walk::Exchange& exchange) {
    walk.Finish(exchange.call,
                exchange.all_arrived + transfer(job.matching.MatchIndexOf(exchange.call)));
  });
  StepLengths lengths;
  for (int32_t rank = 0; rank < std::ssize(job.workload.ranks); ++rank) {
    lengths.AddRank(job.workload.ranks[rank].program->steps, walk.SpansOfSteps(rank));
  }
  return *lengths.Overall({});
}

// Of a job whose two ranks both do what `writer` does.
double StepWith(const RankWriter& writer, int64_t transfer_us) {
  std::vector<RankWriter> writers = {writer, writer};
  writers[1].record.rank = GlobalRank(1);
  const absl::StatusOr<CheckedJob> job = Checked(writers);
  EXPECT_TRUE(job.ok()) << job.status();
  return StepWith(*job, [&](int32_t) { return Us(transfer_us); });
}

TEST(TimedGraph, ComputeAfterAWaitMovesWithTheCall) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 50));
  rank.Kernel(10, Us(10, 110));
  rank.Timed({AllReduce(8)}, 20, Us(110, 610)).wait = rank.MarkAt(25);
  rank.Kernel(30, Us(610, 700));
  EXPECT_DOUBLE_EQ(StepWith(rank, 500), 700);
  EXPECT_DOUBLE_EQ(StepWith(rank, 100), 300);
  EXPECT_DOUBLE_EQ(StepWith(rank, 900), 1100);
}

TEST(TimedGraph, AnOverlappedCallIsHiddenUntilItOutlastsTheCompute) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 50));
  rank.Kernel(10, Us(10, 110));
  rank.Timed({AllReduce(8)}, 20, Us(110, 310)).first_use = rank.MarkAt(39);
  rank.Kernel(30, Us(110, 600));
  rank.Kernel(41, Us(600, 700));
  EXPECT_DOUBLE_EQ(StepWith(rank, 10), 700);
  EXPECT_DOUBLE_EQ(StepWith(rank, 490), 700);
  EXPECT_DOUBLE_EQ(StepWith(rank, 1000), 1210);
}

TEST(TimedGraph, AStallShowsAWaitThatWasNotRecorded) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 50));
  rank.Timed({AllReduce(8)}, 20, Us(20, 520));
  rank.Kernel(30, Us(522, 600));
  EXPECT_DOUBLE_EQ(StepWith(rank, 100), 200);
}

TEST(TimedGraph, AStatedStreamWaitHoldsThoughItNeverStalled) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 500));
  rank.Timed({AllReduce(8)}, 20, Us(20, 40));
  rank.Kernel(400, Us(400, 500));
  EXPECT_DOUBLE_EQ(StepWith(rank, 980), 1000);
  rank.record.timeline->stream_waits.push_back(
      {.at = Us(300), .stream = 7, .on_stream = 20, .recorded_at = Us(25)});
  EXPECT_DOUBLE_EQ(StepWith(rank, 980), 1100);
}

TEST(TimedGraph, TimeThatTheHostIsBlockedIsNoGap) {
  for (const HostSync::Scope scope :
       {HostSync::Scope::kDevice, HostSync::Scope::kStream, HostSync::Scope::kEvent}) {
    RankWriter rank(0, 2);
    rank.Step(1, Us(0, 1200));
    rank.Timed({AllReduce(8)}, 20, Us(20, 1000));
    rank.SyncHost(Us(50, 1005), scope);
    EXPECT_DOUBLE_EQ(StepWith(rank, 980), 1200);
    EXPECT_DOUBLE_EQ(StepWith(rank, 80), 300);
    EXPECT_DOUBLE_EQ(StepWith(rank, 0), 250);
  }
}

TEST(TimedGraph, ALongSleepMayEndLate) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 10'100));
  rank.Timed({AllReduce(8)}, 20, Us(20, 10'000));
  rank.SyncHost(Us(50, 10'090), HostSync::Scope::kEvent);
  EXPECT_DOUBLE_EQ(StepWith(rank, 80), 200);
}

TEST(TimedGraph, AWatchingThreadBlocksNothing) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 1200));
  rank.Timed({AllReduce(8)}, 20, Us(20, 1000));
  rank.SyncHost(Us(50, 1005), HostSync::Scope::kEvent);
  rank.record.timeline->host_syncs.back().thread = 9;
  EXPECT_DOUBLE_EQ(StepWith(rank, 80), 1200);
}

TEST(TimedGraph, AThreadThatSleepsWhileAnotherLaunchesHoldsBackOnlyItsOwnWork) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 1200));
  rank.Timed({AllReduce(8)}, 20, Us(20, 1000));
  rank.Kernel(30, Us(30, 40), 9);
  rank.SyncHost(Us(50, 1005), HostSync::Scope::kDevice);
  rank.Kernel(900, Us(900, 910));
  rank.Kernel(1010, Us(1010, 1020), 9);
  Timeline& timeline = *rank.record.timeline;
  timeline.host_syncs[0].thread = 9;
  for (const size_t index : {0, 2}) {
    DeviceOp op = timeline.device_ops[index];
    op.thread = 9;
    timeline.device_ops.Set(index, op);
  }
  EXPECT_DOUBLE_EQ(StepWith(rank, 80), 1200);
  EXPECT_DOUBLE_EQ(StepWith(rank, 1980), 2010);
}

TEST(TimedGraph, ManyBlockedLaunchesMakeFewNodes) {
  constexpr int64_t kDepth = 300;
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 310'000));
  rank.Timed({AllReduce(8)}, 5, Us(5, 10'000), 7);
  // Kernel i ends at 10,000 + 100 i, and launch i returns when kernel i - kDepth has.
  int64_t now = 10;
  for (int64_t i = 1; i <= 3000; ++i) {
    const int64_t returns = i < kDepth ? now + 5 : 10'000 + 100 * (i - kDepth) + 5;
    rank.Kernel(now, Us(9900 + 100 * i, 10'000 + 100 * i));
    PackedList<DeviceOp>& ops = rank.record.timeline->device_ops;
    DeviceOp op = ops.back();
    op.launch = Us(now, returns);
    ops.Set(ops.size() - 1, op);
    now = returns + 5;
  }
  EXPECT_DOUBLE_EQ(StepWith(rank, 9995), 310'000);
  EXPECT_DOUBLE_EQ(StepWith(rank, 4995), 305'000);
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Linked({rank}));
  EXPECT_LE(workload.ranks[0].program->nodes.size(), 60);
}

TEST(TimedGraph, KernelsBetweenEdgesAreFewGapsThatKeepTheHostsPace) {
  RankWriter rank(0, 2);
  rank.Step(1, Us(0, 1010));
  rank.Timed({AllReduce(8)}, 5, Us(5, 8)).wait = rank.MarkAt(6);
  for (int64_t launch = 10; launch <= 1000; launch += 10)
    rank.Kernel(launch, Us(launch, launch + 4));
  EXPECT_DOUBLE_EQ(StepWith(rank, 3), 1010);
  // The 400 us of work catch up with their launches, until the call is too late for that.
  EXPECT_DOUBLE_EQ(StepWith(rank, 595), 1010);
  EXPECT_DOUBLE_EQ(StepWith(rank, 995), 1400);
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Linked({rank}));
  // The first and the last of these launches each decide at some speed of the host.
  EXPECT_LE(workload.ranks[0].program->nodes.size(), 7);
}

TEST(TimedGraph, GlooBlocksTheHost) {
  RankWriter rank(0, 2, Fabric::kHost);
  rank.Step(1, Us(0, 2000));
  rank.Timed({AllReduce(8)}, 100, Us(100, 600)).synchronous = true;
  RecordedCall& bucket = rank.Timed({AllReduce(8)}, 1000, Us(1000, 1500));
  bucket.first_use = rank.MarkAt(1520);
  bucket.idle_since = Us(1200);
  EXPECT_DOUBLE_EQ(StepWith(rank, 500), 2000);
  EXPECT_DOUBLE_EQ(StepWith(rank, 100), 1300);
  EXPECT_DOUBLE_EQ(StepWith(rank, 1000), 3000);
}

TEST(TimedGraph, StepsWithoutCallsAreKept) {
  RankWriter rank(0, 2);
  for (int64_t step = 0; step < 4; ++step) rank.Step(step, Us(100 * step, 100 * step + 100));
  rank.Timed({AllReduce(8)}, 150, Us(150, 260));
  rank.Timed({AllReduce(8)}, 250, Us(260, 270));
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Linked({rank}));
  EXPECT_EQ(workload.ranks[0].origin, Us(0));
  EXPECT_THAT(workload.ranks[0].program->steps,
              testing::ElementsAre(Step{0, Us(0, 100)}, Step{1, Us(100, 260)},
                                   Step{2, Us(200, 300)}, Step{3, Us(300, 400)}));
}

class RealTrace : public testing::TestWithParam<const char*> {};

TEST_P(RealTrace, GivesBackTheRecordedStep) {
  CR_SKIP_WITHOUT_CORPUS();
  const std::string path = CorpusPath(GetParam());
  CR_ASSERT_OK_AND_ASSIGN(Workload workload, LoadWorkload({&path, 1}, {}));
  CR_ASSERT_OK_AND_ASSIGN(workload, Reconcile(std::move(workload), {}));
  CR_ASSERT_OK_AND_ASSIGN(const Matching matching, MatchCalls(workload));
  const RecordedFigures recorded = MeasureRecording(workload, matching);
  const double step = StepWith({workload, matching}, [&](int32_t match) {
    return Nanos(std::llround(recorded.calls[match].value_or(CallFigures()).transfer_us * 1e3));
  });
  EXPECT_NEAR(step, *recorded.totals->step_us, 0.02 * step);
}

INSTANTIATE_TEST_SUITE_P(Corpus, RealTrace,
                         testing::Values("public/dlrm-8", "public/dlrm-8/kineto",
                                         "public/kineto-args/nccl_parser_config",
                                         "public/kineto-args/ns_resolution_trace",
                                         "public/kineto-b200", "public/kineto-legacy/trace_diff",
                                         "constructed/late-rank"));

}  // namespace
}  // namespace commreplay
