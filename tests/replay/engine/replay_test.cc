// What every back end must do, on plans built by hand and run by real ranks.

#include <string>
#include <vector>

#include "tests/mocks/mocks.h"
#include "tests/support/files.h"
#include "tests/support/test_job.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;
using Action = PlanNode::Action;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr unsigned kAllMembers = ~0U;
constexpr Kind kCollectives[] = {Kind::kAllReduce, Kind::kAllGather, Kind::kReduceScatter,
                                 Kind::kAllToAll,  Kind::kBroadcast, Kind::kReduce,
                                 Kind::kGather,    Kind::kScatter,   Kind::kBarrier};

void AddEveryTypeAndReduceOp(TestJob& job) {
  int root = 0;
  for (const Kind kind : kCollectives) {
    for (int type = 0; type < kDataTypeCount; ++type) {
      for (int op = 0;
           op <= static_cast<int>(Info(kind).reduces ? ReduceOp::kAverage : ReduceOp::kSum); ++op) {
        job.AddCollectives({{.kind = kind,
                             .type = static_cast<DataType>(type),
                             .reduce_op = static_cast<ReduceOp>(op),
                             .share = 301,
                             .root = ++root % job.ranks()}});
      }
    }
  }
}

void AddEveryShape(TestJob& job, std::initializer_list<int64_t> shares) {
  int root = 0;
  for (const Kind kind : kCollectives) {
    const bool has_splits =
        kind == Kind::kAllGather || kind == Kind::kReduceScatter || kind == Kind::kAllToAll;
    for (const int64_t share : shares) {
      for (const unsigned in_place : {0U, kAllMembers, 0b010U}) {
        Collective collective{.kind = kind,
                              .reduce_op = ReduceOp::kAverage,
                              .share = share,
                              .root = ++root / 2 % job.ranks(),
                              .in_place_members = in_place};
        job.AddCollectives({collective});
        collective.uneven = true;
        if (has_splits) job.AddCollectives({collective});
      }
    }
  }
}

void AddBatchesAndMessages(TestJob& job) {
  const int ranks = job.ranks();
  job.AddCollectives({{.share = 5}, {.type = DataType::kBfloat16, .share = 900}, {.share = 0}});
  job.AddCollectives({{.kind = Kind::kAllGather, .share = 3}, {.kind = Kind::kAllGather}});
  for (int rank = 0; rank < ranks; ++rank) {
    // All send first, too much for any buffering; with one rank, to itself.
    const int next = (rank + 1) % ranks;
    const int previous = (rank + ranks - 1) % ranks;
    job.AddCall(rank, {Send(next, 50001, 1), Send(next, 0, 2), Send(next, 3, 3, DataType::kInt8),
                       Recv(previous, 50001, 1), Recv(previous, 0, 2),
                       Recv(previous, 3, 3, DataType::kInt8)});
  }
  for (int type = 0; type < kDataTypeCount && ranks > 1; ++type) {
    job.AddCall(ranks - 1, {Send(0, 1100, type, static_cast<DataType>(type))});
    job.AddCall(0, {Recv(ranks - 1, 1100, type, static_cast<DataType>(type))});
  }
}

class ReplayTest : public ::testing::TestWithParam<BackendChoice> {
 protected:
  void SetUp() override {
    if (OnMpi()) return;
    CR_SKIP_WITHOUT_MOCKS();
    launch_.variables.merge(mocks::Variables());
  }

  absl::StatusOr<std::vector<RankTimings>> Run(TestJob& job) {
    return LaunchAndRun(job.plans(), run_, launch_);
  }

  void RunVerified(TestJob& job) {
    CR_ASSERT_OK_AND_ASSIGN(timings_, Run(job));
    ASSERT_EQ(timings_.size(), job.ranks());
    for (int rank = 0; rank < job.ranks(); ++rank) {
      const RankTimings& timings = timings_[rank];
      EXPECT_EQ(timings.rank, GlobalRank(rank));
      EXPECT_EQ(timings.verified, true);
      EXPECT_THAT(timings.wrong_outputs, IsEmpty());
      ASSERT_EQ(timings.iterations.size(), run_.iterations);
      ASSERT_EQ(timings.iterations.back().calls.size(), job.plans()[rank].calls.size());
      for (const TimeSpan& call : timings.iterations.back().calls) ASSERT_GE(call.end, call.start);
    }
  }

  void RunEverything(int ranks) {
    TestJob job(ranks);
    for (const bool blocking : {false, true}) {
      if (blocking && !OnMpi()) break;
      job.set_blocking(blocking);
      AddEveryTypeAndReduceOp(job);
      AddEveryShape(job, {0, 1, 20011});
      AddBatchesAndMessages(job);
    }
    RunVerified(job);
  }

  bool OnMpi() const { return GetParam() == BackendChoice::kMpi; }
  const char* BackendName() const { return OnMpi() ? "mpi" : "nccl"; }
  const PassTimings& LastIteration(int rank) const { return timings_[rank].iterations.back(); }

  const ScratchDirectory scratch_;
  RunOptions run_ = TestRun(GetParam());
  LaunchOptions launch_ = TestLaunch(scratch_.path());
  std::vector<RankTimings> timings_;
};

// Events on a GPU are read as float milliseconds, against an estimate of the origin.
constexpr Nanos kClockError = 2ms;

TEST_P(ReplayTest, RunsEveryKindTypeAndShapeOnOneRank) { RunEverything(1); }
TEST_P(ReplayTest, RunsEveryKindTypeAndShapeOnTwoRanks) { RunEverything(2); }
TEST_P(ReplayTest, RunsEveryKindTypeAndShapeOnThreeRanks) { RunEverything(3); }

TEST_P(ReplayTest, RunsOverlappingGroupsOnTheirOwnLanes) {
  TestJob job(3);
  for (const std::vector<int>& members : {std::vector{0, 1}, {2, 1}, {2, 0}, {1}, {0, 1, 2}}) {
    const int group = job.AddGroup(members);
    const int32_t lane = job.AddLane();
    for (const Kind kind : kCollectives) {
      job.AddCollectives({{.kind = kind, .share = 3001}}, group, lane);
    }
  }
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_EQ(timings_[2].environment.device_backend->name, BackendName());
  EXPECT_FALSE(timings_[2].environment.host_backend);
}

TEST_P(ReplayTest, KeepsOffsetsDelaysEdgesAndSteps) {
  TestJob job(2);
  const int32_t compute = job.AddLane();
  job.plans()[1].start_offset = 30ms;
  for (int rank = 0; rank < 2; ++rank) {
    for (int i = 0; i < 4; ++i) job.AddNode(rank, {.lane = compute, .duration = 10ms});
    const int32_t computed = job.LastNode(rank);
    const int32_t call = job.AddCall(rank, {Collective().For(rank, 2)});
    job.plans()[rank].nodes[call].after = {computed};
    job.AddNode(rank, {.lane = compute, .duration = 20ms, .after = {call}});
    ++job.plans()[rank].step_count;
    job.AddNode(rank, {.duration = 5ms, .after = {job.LastNode(rank)}});
    job.AddNode(rank, {.action = Action::kBarrier});
    job.AddNode(rank, {.action = Action::kUntil, .lane = TestJob::kLane, .duration = 150ms});
    job.AddCall(rank, {Collective().For(rank, 2)});
    job.AddNode(rank, {.action = Action::kUntil, .duration = 200ms});
  }
  run_.iterations = 2;
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  for (int rank = 0; rank < 2; ++rank) {
    const PassTimings& iteration = LastIteration(rank);
    const Nanos offset = job.plans()[rank].start_offset;
    EXPECT_EQ(iteration.steps[0].start, offset);
    EXPECT_GE(iteration.calls[0].start + kClockError, offset + 40ms);
    // An all-reduce waits for its last member.
    EXPECT_GE(iteration.calls[0].end + kClockError, LastIteration(1 - rank).calls[0].start);
    EXPECT_GE(iteration.steps[0].end + kClockError, iteration.calls[0].end + 20ms);
    EXPECT_GE(iteration.steps[1].start + kClockError, iteration.steps[0].end);
    EXPECT_GE(iteration.calls[1].start + kClockError, 150ms);
    EXPECT_GE(iteration.steps[1].end, std::max<Nanos>(200ms, iteration.calls[1].end));
  }
}

// Were either lane held up by the other, or by the host's long gap, the order would differ.
TEST_P(ReplayTest, CallsOverlapEachOtherAndGaps) {
  TestJob job(2);
  const int second_group = job.AddGroup({0, 1});
  const int32_t second_lane = job.AddLane();
  job.AddNode(1, {.lane = TestJob::kLane, .duration = 700ms});
  job.AddCollectives({{}});
  job.AddCollectives({{.share = 100000}}, second_group, second_lane);
  for (int rank = 0; rank < 2; ++rank) job.AddNode(rank, {.duration = 700ms});
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_LT(LastIteration(0).calls[1].end, LastIteration(1).calls[0].start);
}

TEST_P(ReplayTest, RunsHostGroupsOnMpiBesideDeviceGroups) {
  TestJob job(3);
  const int host_group = job.AddGroup({0, 2}, Fabric::kHost);
  const int32_t host_lane = job.AddLane(Fabric::kHost);
  job.AddNode(0, {.lane = TestJob::kLane, .duration = 20ms});
  job.AddCollectives({{}});
  job.AddNode(0, {.after = {job.LastNode(0)}});
  job.AddCollectives({{.kind = Kind::kAllGather}}, host_group, host_lane);
  job.AddCollectives({{.kind = Kind::kAllToAll}});
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_GE(LastIteration(0).calls[1].start + kClockError, LastIteration(0).calls[0].end);
  for (const RankTimings& timings : timings_) {
    EXPECT_EQ(timings.environment.device_backend->name, BackendName());
    EXPECT_EQ(timings.environment.host_backend->name, "mpi");
  }
}

TEST_P(ReplayTest, RunsAJobWithoutDevicesOnTheChosenBackend) {
  TestJob job(2, Fabric::kHost);
  job.AddCollectives({{}});
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_FALSE(timings_[0].environment.device_backend);
  EXPECT_EQ(timings_[0].environment.host_backend->name, BackendName());
}

TEST_P(ReplayTest, VerificationCatchesDataInTheWrongPlace) {
  TestJob job(2);
  job.AddCollectives({{}});
  // The second all-gather's input lies where the first's was put, and overwrites it.
  job.AddCollectives({{.kind = Kind::kAllGather}, {.kind = Kind::kAllGather}});
  auto& ops = job.plans()[1].calls[1].ops;
  ops[1].input_offset = ops[0].input_offset;
  CR_ASSERT_OK_AND_ASSIGN(timings_, Run(job));
  EXPECT_EQ(timings_[0].verified, false);
  EXPECT_THAT(timings_[0].wrong_outputs, ElementsAre(AllOf(HasSubstr("call 1, all_gather"),
                                                           HasSubstr("element 16 should be"))));
  EXPECT_EQ(timings_[0].iterations.size(), 1);
}

TEST_P(ReplayTest, WatchdogSaysWhichRankSitsInWhichCall) {
  TestJob job(3);
  job.set_blocking(true);
  job.AddCollectives({{}});
  const int pair = job.AddGroup({0, 1});
  job.AddCall(0, {Recv(1, 8)});
  job.AddCall(1, {Recv(0, 9)}, pair);
  job.AddCall(0, {Send(1, 9)}, pair);
  job.AddCall(1, {Send(0, 8)});
  run_.timeout = 3s;
  const absl::Status status = Run(job).status();
  EXPECT_FALSE(IsInputError(status));
  EXPECT_EQ(CodeOf(status), ErrorCode::kTimeout);
  EXPECT_THAT(Message(status), AllOf(HasSubstr("rank 0 sits in call 1, recv of 8 float32"),
                                     HasSubstr("rank 1 sits in call 1, recv of 9 float32"),
                                     HasSubstr("rank 2 is waiting for the others")));
}

TEST_P(ReplayTest, ARankMayWaitLongerThanTheTimeoutForBusyOnes) {
  TestJob job(2);
  const int alone = job.AddGroup({1});
  for (int i = 0; i < 10; ++i) {
    job.AddNode(1, {.lane = TestJob::kLane, .duration = 300ms});
    job.AddCollectives({{}}, alone);
  }
  job.AddCollectives({{}});
  run_.timeout = 2s;
  RunVerified(job);
}

TEST_P(ReplayTest, RefusesBuffersBeyondFreeMemory) {
  TestJob job(2);
  job.AddCollectives({{}});
  job.plans()[1].arenas[TestJob::kLane].size = Bytes(int64_t{1} << 50);
  const absl::Status status = Run(job).status();
  EXPECT_TRUE(IsInputError(status)) << status;
  EXPECT_THAT(Message(status), HasSubstr("free"));
}

INSTANTIATE_TEST_SUITE_P(Backends, ReplayTest,
                         ::testing::Values(BackendChoice::kMpi, BackendChoice::kNccl),
                         [](const auto& instance) {
                           return instance.param == BackendChoice::kMpi ? "Mpi" : "Nccl";
                         });

class MpiReplayTest : public ReplayTest {};

TEST_P(MpiReplayTest, RunsCallsBeyondTheCountLimitInPieces) {
  TestJob job(3);
  for (const bool blocking : {false, true}) {
    job.set_blocking(blocking);
    // With 290, only one member of the uneven all-to-all exceeds the limit.
    AddEveryShape(job, {290, 1000, 2501});
    AddBatchesAndMessages(job);
  }
  launch_.variables["COMMREPLAY_MPI_COUNT_LIMIT"] = "1000";
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_THAT(timings_[0].notes, Contains(AllOf(Field(&Note::code, NoteCode::kCallLowered),
                                                Field(&Note::message, HasSubstr("1000")))));
}

TEST_P(MpiReplayTest, StartsTheCallsOfACommunicatorInOrderWhateverTheirLanes) {
  TestJob job(2);
  const int32_t second_lane = job.AddLane();
  job.AddNode(0, {.lane = TestJob::kLane, .duration = 20ms});
  job.AddCollectives({{.kind = Kind::kAllGather}});
  job.AddCollectives({{}}, TestJob::kWorld, second_lane);
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_GE(LastIteration(0).calls[1].start, LastIteration(0).calls[0].start);
}

TEST_P(MpiReplayTest, DelaysDoNotDrift) {
  TestJob job(1);
  for (int i = 0; i < 1000; ++i) job.AddNode(0, {.lane = TestJob::kLane, .duration = 3us});
  for (int i = 0; i < 1000; ++i) job.AddNode(0, {.duration = 7us, .after = {1000}});
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_EQ(LastIteration(0).steps[0].end, 10ms);
}

// Some of the gaps are shorter than the time by which nodes are handed over early.
TEST_P(MpiReplayTest, NoCallStartsBeforeItsGapHasEnded) {
  TestJob job(1);
  job.AddCollectives({{}});
  std::vector<Nanos> gaps;
  for (const bool blocking : {true, false}) {
    job.set_blocking(blocking);
    for (const Nanos gap : {2us, 4us, 30us}) {
      job.AddNode(0, {.lane = TestJob::kLane, .duration = gap});
      job.AddCollectives({{}});
      job.AddNode(0, {.duration = gap, .after = {job.LastNode(0)}});
      job.AddCollectives({{}});
      gaps.insert(gaps.end(), 2, gap);
    }
  }
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  const std::vector<TimeSpan>& calls = LastIteration(0).calls;
  EXPECT_GE(calls[0].start, 0ns);
  for (size_t i = 0; i < gaps.size(); ++i) EXPECT_GE(calls[i + 1].start - calls[i].end, gaps[i]);
}

TEST_P(MpiReplayTest, APlannedDelayLongerThanTheTimeoutIsNoHang) {
  TestJob job(2);
  job.AddNode(1, {.lane = TestJob::kLane, .duration = 2500ms});
  job.AddCollectives({{}});
  run_.timeout = 1500ms;
  RunVerified(job);
}

TEST_P(MpiReplayTest, HostsWithDifferentClocksShareOneOrigin) {
  TestJob job(3);
  job.plans()[0].start_offset = 50ms;
  job.AddCollectives({{}});
  launch_.variables["TEST_FAULT"] = "other_host";
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_EQ(timings_[0].environment.host_ranks, 2);
  EXPECT_EQ(timings_[1].environment.host_ranks, 1);
  EXPECT_LT(std::chrono::abs(LastIteration(1).calls[0].end - LastIteration(0).calls[0].end), 1min);
}

INSTANTIATE_TEST_SUITE_P(Only, MpiReplayTest, ::testing::Values(BackendChoice::kMpi));

class NcclReplayTest : public ReplayTest {};

TEST_P(NcclReplayTest, AGpuHostWhoseNcclFailsIsAnErrorAndNoRunOnMpi) {
  TestJob job(2);
  job.AddCollectives({{}});
  run_.backend = BackendChoice::kAuto;
  ASSERT_NO_FATAL_FAILURE(RunVerified(job));
  EXPECT_TRUE(timings_[0].environment.device_backend->is_double);
  launch_.variables[mocks::kFailingInitVariable] = "1";
  EXPECT_THAT(Message(Run(job).status()), HasSubstr("NCCL"));
}

TEST_P(NcclReplayTest, AnAsynchronousErrorEndsTheRun) {
  TestJob job(2);
  for (int i = 0; i < 9; ++i) job.AddCollectives({{}});
  launch_.variables[mocks::kFailingGroupVariable] = "12";
  const absl::Status status = Run(job).status();
  EXPECT_FALSE(IsInputError(status));
  EXPECT_THAT(Message(status), HasSubstr("NCCL"));
}

INSTANTIATE_TEST_SUITE_P(Only, NcclReplayTest, ::testing::Values(BackendChoice::kNccl));

}  // namespace
}  // namespace commreplay
