#include <random>
#include <set>
#include "replay/analysis/machines/fitted.h"
#include "replay/result/run_result.h"
#include "replay/simulate/cost_files.h"
#include "replay/simulate/event_queue.h"
#include "replay/simulate/prediction.h"
#include "tests/support/files.h"
#include "tests/support/random_job.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/transform/synth/synth.h"

namespace commreplay {
namespace {

using testing::HasSubstr;
using Work = PathSegment::Work;

Prediction FromRecording(const std::vector<RankWriter>& ranks, double scale) {
  const CheckedJob job = *Checked(ranks);
  const RecordedFigures recorded = MeasureRecording(job.workload, job.matching);
  return Predict(job, recorded, **RecordedCosts(job, recorded), scale);
}

// A launch comes on top of `micros`.
auto WithLaunch(double micros) {
  return testing::Optional(testing::DoubleNear(micros + kLaunchUs, 1e-6));
}

// 1 GB/s and 10 us between nodes, and 10 GB/s and 1 us within one.
Prediction OnCluster(const CheckedJob& job, int32_t gpus_per_node) {
  const Cluster cluster{"cluster", 64, gpus_per_node, {1, 10}, {10, 1}};
  return Predict(job, {}, **ClusterCosts(job, cluster), 1);
}

CheckedJob OneCall(int32_t world_size, const Op& op) {
  std::vector<RankWriter> ranks = Writers(world_size);
  for (RankWriter& rank : ranks) rank.Sync({op});
  return *Checked(ranks);
}

// Rank 1 computes 100 us longer before a call of 400, which overlaps 300 us of compute.
std::vector<RankWriter> Overlapped() {
  std::vector<RankWriter> ranks = Writers(2);
  for (int64_t rank = 0; rank < 2; ++rank) {
    RankWriter& writer = ranks[rank];
    const int64_t ready = 100 + 100 * rank;
    writer.Step(1, Us(0, 50));
    writer.Kernel(0, Us(0, ready));
    writer.Timed({AllReduce(8)}, 20, Us(ready, 600)).wait = writer.MarkAt(35);
    writer.Kernel(30, Us(ready, ready + 300));
    writer.Kernel(40, Us(600, 700));
  }
  return ranks;
}

TEST(Predict, ExplainsTheStep) {
  const Prediction prediction = FromRecording(Overlapped(), 1);
  EXPECT_EQ(prediction.predicted.step_us, 700);
  EXPECT_EQ(prediction.predicted.transfer_us, 400);
  EXPECT_EQ(prediction.free_step_us, (500 + 600) / 2);
  EXPECT_EQ(prediction.groups[0].exposure.in_flight_us, (500 + 400) / 2);
  EXPECT_EQ(prediction.groups[0].exposure.exposed_us, (200 + 100) / 2);
  EXPECT_EQ(prediction.late_ranks[0].rank, GlobalRank(1));
  ASSERT_EQ(prediction.critical_path.size(), 3);
  EXPECT_EQ(prediction.critical_path[0].segment.rank, GlobalRank(1));
  EXPECT_EQ(prediction.critical_path[1].segment.work, Work::kTransfer);
  EXPECT_EQ(prediction.critical_path[1].segment.span, Us(200, 600));
}

TEST(Predict, ScalesTransfersButNotWaitsOrCompute) {
  EXPECT_EQ(FromRecording(Overlapped(), 2).predicted.step_us, 1100);
  EXPECT_EQ(FromRecording(Overlapped(), 0.1).predicted.step_us, 550);
}

TEST(Predict, RecordedTimesAreNotSharedAgain) {
  std::vector<RankWriter> ranks = Writers(2);
  for (RankWriter& rank : ranks) {
    rank.Timed({AllReduce(8)}, 1, Us(1, 1001));
    rank.Timed({AllReduce(8)}, 2, Us(2, 1002), 21, rank.AddGroup("b", {0, 1}));
  }
  EXPECT_EQ(FromRecording(ranks, 1).predicted.step_us, 1002);
}

TEST(Predict, ARootThatLeftEarlyDoesNotWait) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Timed({Collective(Kind::kBroadcast, 8)}, 10, Us(10, 20));
  ranks[1].Timed({Collective(Kind::kBroadcast, 8)}, 1000, Us(1000, 1010));
  EXPECT_EQ(FromRecording(ranks, 1).predicted.step_us, (20 + 1010) / 2);
}

TEST(Predict, NeedsSomeSourceOfTimes) {
  const CheckedJob job = OneCall(2, AllReduce(8));
  EXPECT_THAT(Message(RecordedCosts(job, MeasureRecording(job.workload, job.matching)).status()),
              HasSubstr("--cluster"));
}

TEST(ClusterModel, TakesLatencyForEachHopAndBytesOverTheSlowestLink) {
  // 4 MB, of which each of 4 ranks moves one and a half times.
  const CheckedJob job = OneCall(4, AllReduce(1'000'000));
  EXPECT_THAT(OnCluster(job, 4).predicted.step_us, WithLaunch(600 + 2 * 3));
  EXPECT_THAT(OnCluster(job, 1).predicted.step_us, WithLaunch(6000 + 2 * 2 * 10));
  EXPECT_THAT(OnCluster(job, 2).predicted.step_us, WithLaunch(3000 + 2 * (1 + 10)));
  const std::vector<int64_t> shares(4, 250'000);
  EXPECT_THAT(OnCluster(OneCall(4, AllToAll(shares, shares)), 2).predicted.step_us,
              WithLaunch(2000 + 10));
}

TEST(ClusterModel, OverlappingCallsShareALink) {
  std::vector<RankWriter> ranks = Writers(2);
  for (RankWriter& rank : ranks) {
    rank.Async({AllReduce(250'000)});
    rank.Async({AllReduce(750'000)}, rank.AddGroup("b", {0, 1}));
  }
  // The short call ends after twice its 1 ms, and the long one when all 4 ms are done.
  const Prediction prediction = OnCluster(*Checked(ranks), 1);
  EXPECT_THAT(prediction.predicted.step_us, WithLaunch(4020));
  EXPECT_THAT(prediction.predicted.transfer_us, WithLaunch(2020 + kLaunchUs + 4020));
}

TEST(ClusterModel, AReceiveEndsNoEarlierThanItsSend) {
  std::vector<RankWriter> ranks = Writers(3);
  for (const int32_t peer : {1, 2}) {
    ranks[0].Async({Send(peer, 250'000)});
    ranks[peer].Sync({Recv(0, 250'000)});
  }
  EXPECT_THAT(OnCluster(*Checked(ranks), 1).predicted.step_us, WithLaunch(2010));
}

TEST(CostCurves, DoNotTakeLatencyForBandwidth) {
  const CallShape pair{Kind::kAllReduce, Fabric::kDevice, 2, 1};
  const CallShape four{Kind::kAllReduce, Fabric::kDevice, 4, 1};
  const CostCurves curves({{four, Bytes(4), 30}, {pair, Bytes(1'000'000), 1000}});
  EXPECT_EQ(curves.At(four, Bytes(2'000'000)).transfer_us, 2000);
  EXPECT_FALSE(curves.At(four, Bytes(2'000'000)).far_out);
  EXPECT_TRUE(curves.At(four, Bytes(100'000'000)).far_out);
}

TEST(ClusterModel, TheCriticalPathCoversEveryJobWithoutHoles) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    const Prediction prediction = OnCluster(*Checked(RandomJob(seed)), 2);
    EXPECT_LE(prediction.free_step_us, *prediction.predicted.step_us + 1e-9);
    Nanos reached{0};
    for (const PathStretch& stretch : prediction.critical_path) {
      ASSERT_EQ(std::exchange(reached, stretch.segment.span.end), stretch.segment.span.start);
      ASSERT_NE(stretch.segment.work, Work::kLateStart);
    }
  }
}

TEST(CostCurves, InterpolateAndSayWhenTheyExtrapolate) {
  const CallShape shape{Kind::kAllReduce, Fabric::kDevice, 8, 1};
  const CostCurves curves({{shape, Bytes(100), 10}, {shape, Bytes(300), 20}});
  const auto at = [&](CallShape wanted, int64_t size) {
    const CostCurves::Estimate estimate = curves.At(wanted, Bytes(size));
    return std::pair(estimate.transfer_us, estimate.extrapolated);
  };
  EXPECT_EQ(at(shape, 200), std::pair(15.0, false));
  EXPECT_EQ(at(shape, 100), std::pair(10.0, false));
  EXPECT_EQ(at(shape, 900), std::pair(60.0, true));
  EXPECT_EQ(at(shape, 1), std::pair(10.0, true));
  EXPECT_EQ(at({Kind::kAllReduce, Fabric::kDevice, 64, 1}, 200), std::pair(15.0, true));
}

TEST(Synth, APipelineHasTheBubbleOf1F1B) {
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Synthesize({.layers = 4,
                                                               .hidden = 1000,
                                                               .tokens = 1000,
                                                               .microbatches = 8,
                                                               .teraflops = 72,
                                                               .pipeline_parallel = 4}));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, CheckJob(workload));
  // A stage takes 1 ms for a microbatch, and 3 more fill and drain the pipeline.
  EXPECT_NEAR(OnCluster(job, 4).free_step_us, (8 + 3) * 1000, 1);
}

TEST(Synth, EveryMixOfParallelismPassesCheck) {
  for (int mix = 0; mix < 64; ++mix) {
    SCOPED_TRACE(mix);
    const TrainingJob job{.layers = 6,
                          .hidden = 10,
                          .tokens = 7,
                          .microbatches = mix & 1 ? 5 : 1,
                          .steps = 2,
                          .data_parallel = 6,
                          .fully_sharded = (mix & 2) != 0,
                          .tensor_parallel = mix & 4 ? 2 : 1,
                          .pipeline_parallel = mix & 8 ? 3 : 1,
                          .expert_parallel = mix & 16 ? 3 : 1,
                          .expert_skew = mix & 32 ? 1.5 : 0};
    CR_ASSERT_OK_AND_ASSIGN(Workload workload, Synthesize(job));
    CR_ASSERT_OK_AND_ASSIGN(workload, Reconcile(workload, {}));
    CR_ASSERT_OK(CheckJob(workload).status());
    EXPECT_TRUE(HasNote(workload.notes, NoteCode::kGeneratedJob));
  }
}

TEST(Synth, SkewMakesTheFirstExpertLate) {
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Synthesize({.layers = 1,
                                                               .hidden = 1000,
                                                               .tokens = 300,
                                                               .data_parallel = 2,
                                                               .expert_parallel = 2,
                                                               .expert_skew = 1}));
  EXPECT_EQ(workload.ranks[1].calls()[0].ops[0].InputShare(GroupRank(0), 2), Elements(200'000));
  EXPECT_EQ(OnCluster(*CheckJob(workload), 2).late_ranks[0].rank, GlobalRank(0));
}

TEST(Predict, NumbersTheCallsOfTheCriticalPathAsItsListOfCallsDoes) {
  std::vector<RankWriter> ranks = Writers(3);
  for (const int32_t rank : {0, 1})
    ranks[rank].Sync({AllReduce(8)}, ranks[rank].AddGroup("a", {0, 1}));
  for (RankWriter& rank : ranks) rank.Sync({AllReduce(16)});
  const Prediction prediction = OnCluster(*Checked(ranks), 1);
  EXPECT_EQ(prediction.critical_path.back().call,
            "all_reduce of 16 float32 on group 0 (ranks 0-2), call 1");
  EXPECT_EQ(prediction.detail->calls[1].call_class.size, Bytes(64));
}

TEST(Predict, WarnsIfTheModelMissesTheRecordedStep) {
  EXPECT_FALSE(HasNote(FromRecording(Overlapped(), 0.5).notes, NoteCode::kModelMissesRecording));
  // The transfer is the shorter duration, so the model ends rank 1's call 800 us early.
  std::vector<RankWriter> ranks = Writers(2);
  for (int64_t rank = 0; rank < 2; ++rank) {
    ranks[rank].record.host = "one";
    ranks[rank].Step(1, Us(0, 50));
    ranks[rank].Timed({AllReduce(8)}, 20, Us(20, 100 + 800 * rank));
  }
  for (const double scale : {1.0, 2.0}) {
    const Notes notes = FromRecording(ranks, scale).notes;
    EXPECT_TRUE(HasNote(notes, NoteCode::kModelMissesRecording));
    EXPECT_THAT(NotesText(notes), HasSubstr("80.0% shorter"));
  }
}

TEST(Calibration, OfARunWithWrongDataIsRefused) {
  const ScratchDirectory scratch;
  for (const char* command : {"replay", "bench"}) {
    const auto path = SourcePath("tests/fixtures/released") / command / "result.json";
    CR_ASSERT_OK_AND_ASSIGN(RunResult result, DecodeRunResult(StoredDocument::Read(path).value()));
    for (const bool verified : {true, false}) {
      const auto encode = [&](auto& each) {
        each.verified = verified;
        return EncodeDocument(each);
      };
      const std::string path = scratch.Write("result.json", std::visit(encode, result));
      EXPECT_EQ(ReadCalibration(path).ok(), verified) << command;
    }
  }
}

TEST(EventQueue, GivesTheLeastEventEvenOfThosePushedLate) {
  struct Event {
    Nanos time;
    uint64_t order = 0;

    bool operator<(const Event& other) const {
      return std::tie(time, order) < std::tie(other.time, other.order);
    }
  };
  std::mt19937 random(1);
  EventQueue<Event> queue;
  std::multiset<Event> expected;
  Nanos now{0};
  for (int turn = 0; turn < 5000 || !expected.empty(); ++turn) {
    if (turn < 5000 && (expected.empty() || random() % 5 < 3)) {
      const Nanos delay((static_cast<int64_t>(random() % 4) << random() % 12) - 1);
      queue.Push(*expected.insert({now + delay, random() % 10}));
      continue;
    }
    const Event event = queue.Pop();
    ASSERT_FALSE(*expected.begin() < event) << turn;
    expected.erase(expected.begin());
    now = event.time;
  }
  EXPECT_TRUE(queue.empty());
}

}  // namespace
}  // namespace commreplay
