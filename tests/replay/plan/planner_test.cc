#include "replay/plan/planner.h"

#include <bitset>
#include <random>
#include "replay/plan/schedule.h"
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "tests/support/random_job.h"
#include "trace_schema/io/encoding.h"

namespace commreplay {
namespace {

using Action = PlanNode::Action;
using testing::ElementsAre;
using testing::HasSubstr;

JobPlan Planned(const std::vector<RankWriter>& ranks, Pace pace) {
  const absl::StatusOr<CheckedJob> job = Checked(ranks);
  EXPECT_TRUE(job.ok()) << job.status();
  return PlanJob(*job, pace);
}

std::vector<Nanos> DurationsOf(const RankPlan& plan, Action action) {
  std::vector<Nanos> durations;
  for (const PlanNode& node : plan.nodes) {
    if (node.action == action && node.duration > Nanos(0)) durations.push_back(node.duration);
  }
  return durations;
}

// Two calls on two streams, with compute between them. Rank 1 starts 1 ms later.
std::vector<RankWriter> TimedJob() {
  std::vector<RankWriter> ranks = Writers(2);
  for (int64_t rank = 0; rank < 2; ++rank) {
    RankWriter& writer = ranks[rank];
    const int64_t start = 1000 * rank;
    writer.Step(1, Us(start, start + 100));
    writer.Timed({AllReduce(8)}, start + 10, Us(start + 10, 1200)).wait = writer.MarkAt(start + 20);
    writer.Kernel(start + 30, Us(1200, 1500));
    writer.Timed({AllReduce(8)}, start + 40, Us(1500, 1600), 21, writer.AddGroup("b", {0, 1}));
  }
  return ranks;
}

TEST(Planner, PlansOnDemandAreThoseOfTheWholeJob) {
  std::vector<RankWriter> ranks = Writers(3);
  for (int32_t rank = 0; rank < 3; ++rank) {
    ranks[rank].Sync({Collective(Kind::kGather, 4)}).ops[0].per_member = rank == 2;
    // They overlap on the last rank alone.
    const int32_t other = ranks[rank].AddGroup("b", {0, 1, 2});
    rank == 2 ? ranks[rank].Async({AllReduce(8)}) : ranks[rank].Sync({AllReduce(8)});
    ranks[rank].Sync({AllReduce(8)}, other);
  }
  const CheckedJob job = *Checked(ranks);
  const JobPlan whole = PlanJob(job, Pace::kAsap);
  const JobPlan outline = OutlineJob(job, Pace::kAsap);
  EXPECT_TRUE(outline.ranks.empty());
  EXPECT_EQ(outline.planned_call_of, whole.planned_call_of);
  const RankPlans plans = PlanOnDemand(job, outline);
  for (const RankPlan& plan : whole.ranks) EXPECT_EQ(Encode(plans.of(plan.rank)), Encode(plan));
  const RankPlan first = plans.of(GlobalRank(0));
  EXPECT_TRUE(first.calls[0].ops[0].op.per_member);
  EXPECT_TRUE(first.calls[0].blocking);
  EXPECT_FALSE(first.calls[1].blocking);
}

TEST(Planner, AllMembersIssueAGatherInPartsIfAnyTraceShowsThat) {
  std::vector<RankWriter> ranks = Writers(3);
  for (int32_t rank = 0; rank < 3; ++rank) {
    ranks[rank].Sync({Collective(Kind::kGather, 4)}).ops[0].per_member = rank == 1;
    ranks[rank].Sync({Collective(Kind::kGather, 4)});
  }
  for (const RankPlan& plan : Planned(ranks, Pace::kAsap).ranks) {
    EXPECT_TRUE(plan.calls[0].ops[0].op.per_member);
    EXPECT_FALSE(plan.calls[1].ops[0].op.per_member);
  }
}

TEST(Pace, RecordedKeepsGapsAndOffsets) {
  const RankPlan plan = Planned(TimedJob(), Pace::kRecorded).ranks[1];
  EXPECT_EQ(plan.start_offset, Us(1000));
  EXPECT_THAT(DurationsOf(plan, Action::kDelay),
              ElementsAre(Us(10), Us(20), Us(300), Us(10), Us(60)));
}

TEST(Pace, AsapDropsGapsButKeepsTheOrderThroughThem) {
  const RankPlan plan = Planned(TimedJob(), Pace::kAsap).ranks[1];
  EXPECT_EQ(plan.start_offset, Nanos(0));
  ASSERT_EQ(plan.nodes.size(), 3);
  EXPECT_NE(plan.nodes[1].lane, plan.nodes[2].lane);
  EXPECT_THAT(plan.nodes[2].after, ElementsAre(1));
  EXPECT_EQ(plan.lanes.size(), 3);
}

TEST(Pace, TimestampsHoldEachCallUntilItsRecordedStart) {
  const RankPlan plan = Planned(TimedJob(), Pace::kTimestamps).ranks[1];
  EXPECT_THAT(DurationsOf(plan, Action::kUntil), ElementsAre(Us(1010), Us(1500)));
  EXPECT_THAT(DurationsOf(plan, Action::kDelay), ElementsAre());
}

TEST(Pace, IsolatedPutsAllRanksInOneOrderWithABarrierBeforeEachCall) {
  std::vector<RankWriter> ranks = Writers(3);
  for (int32_t rank = 0; rank < 2; ++rank) {
    const int32_t pair = ranks[rank].AddGroup("pair", {0, 1});
    for (const int32_t slot : {rank * pair, (1 - rank) * pair})
      ranks[rank].Async({AllReduce(8 + slot)}, slot);
  }
  ranks[2].Async({AllReduce(8)});
  const JobPlan plan = Planned(ranks, Pace::kIsolated);
  for (const RankPlan& rank : plan.ranks) {
    EXPECT_EQ(std::ranges::count(rank.nodes, Action::kBarrier, &PlanNode::action), 2);
    EXPECT_TRUE(std::ranges::all_of(rank.calls, &PlannedCall::blocking));
  }
  EXPECT_EQ(plan.ranks[0].calls[0].ops[0].op.input, plan.ranks[1].calls[0].ops[0].op.input);
  EXPECT_NE(plan.planned_call_of[0], plan.planned_call_of[1]);
}

TEST(Pace, ThatNeedsTimesIsRefusedWithoutThem) {
  RankWriter rank(0, 1);
  rank.Sync({AllReduce(8)});
  const Workload workload = *Linked({rank});
  EXPECT_EQ(*ChoosePace("", workload), Pace::kAsap);
  EXPECT_EQ(*ChoosePace("", *Linked(TimedJob())), Pace::kRecorded);
  EXPECT_THAT(Message(ChoosePace("timestamps", workload).status()), HasSubstr("has no times"));
}

TEST(Planner, ACallBlocksOnlyIfNoMemberOverlapsIt) {
  std::vector<RankWriter> ranks = Writers(2);
  for (RankWriter& rank : ranks) {
    rank.Sync({AllReduce(8)});
    rank.Async({AllReduce(8)}).synchronous = rank.record.rank == GlobalRank(0);
    rank.Sync({AllReduce(8)}, rank.AddGroup("b", {0, 1}));
  }
  const JobPlan plan = Planned(ranks, Pace::kAsap);
  for (const RankPlan& rank : plan.ranks) {
    EXPECT_TRUE(rank.calls[0].blocking);
    EXPECT_FALSE(rank.calls[1].blocking);
    EXPECT_FALSE(rank.calls[2].blocking);
  }
  // Only the rank on which the calls overlap needs two buffers.
  EXPECT_EQ(plan.ranks[0].arenas.size(), 1);
  EXPECT_EQ(plan.ranks[1].arenas.size(), 2);
}

TEST(Planner, CallsThatAreNeverWaitedForShareABuffer) {
  RankWriter rank(0, 1);
  for (int call = 0; call < 100; ++call) rank.Async({AllReduce(1024)});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked({rank}));
  const MemoryNeed need = FindNeediestRank(job, Pace::kAsap);
  EXPECT_EQ(need.size, Bytes(4096));
  EXPECT_TRUE(CheckMemoryLimit(job, need, Bytes(4096)).ok());
  EXPECT_THAT(Message(CheckMemoryLimit(job, need, Bytes(4095))),
              HasSubstr("rank 0 (rank-0.json) needs 4.00 KiB"));
}

TEST(Planner, KeepsAlignmentAndInPlaceForms) {
  Op gather = Collective(Kind::kAllGather, 5);
  gather.in_place = true;
  gather.output_misalignment = 8;
  Op scatter = Collective(Kind::kReduceScatter, 5);
  scatter.input_misalignment = 4;
  std::vector<RankWriter> ranks = Writers(3);
  for (RankWriter& rank : ranks) {
    rank.Sync({gather});
    rank.Sync({scatter});
  }
  const RankPlan plan = Planned(ranks, Pace::kAsap).ranks[2];
  EXPECT_EQ(plan.calls[0].ops[0].output_offset, Bytes(8));
  EXPECT_EQ(plan.calls[0].ops[0].input_offset, Bytes(8 + 2 * 20));
  EXPECT_EQ(plan.calls[1].ops[0].input_offset, Bytes(4));
  EXPECT_EQ(plan.calls[1].ops[0].output_offset, Bytes(256));
}

TEST(Planner, AnEmptyInputDoesNotShareItsAddress) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Sync({AllToAll({0, 0}, {0, 3})});
  ranks[1].Sync({AllToAll({3, 1}, {0, 1})});
  const PlannedOp op = Planned(ranks, Pace::kAsap).ranks[0].calls[0].ops[0];
  EXPECT_NE(op.input_offset, op.output_offset);
}

TEST(Planner, SingleSendsGetAPairsCommunicatorAndBatchesTheGroups) {
  std::vector<RankWriter> ranks = Writers(4);
  ranks[3].Sync({Send(1)});
  ranks[1].Sync({Recv(3)});
  ranks[0].Sync({Send(1), Recv(1)});
  ranks[1].Sync({Recv(0), Send(0)});
  const JobPlan plan = Planned(ranks, Pace::kAsap);
  const RankPlan& receiver = plan.ranks[1];
  EXPECT_EQ(receiver.communicators[receiver.calls[0].communicator].members, Ranks({1, 3}));
  EXPECT_EQ(receiver.calls[0].ops[0].op.root_or_peer, GroupRank(1));
  EXPECT_EQ(receiver.communicators[receiver.calls[1].communicator].members, FirstRanks(4));
  EXPECT_EQ(receiver.calls[1].ops[0].op.tag, plan.ranks[0].calls[0].ops[0].op.tag);
  EXPECT_NE(receiver.calls[1].ops[0].op.tag, receiver.calls[1].ops[1].op.tag);
  // A member without calls still helps to create the group's communicator.
  EXPECT_EQ(plan.ranks[2].communicators.size(), 1);
}

TEST(Planner, TheNeediestRankIsThatOfTheWholePlan) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(RandomJob(seed)));
    for (const Pace pace : {Pace::kAsap, Pace::kIsolated}) {
      const JobPlan plan = PlanJob(job, pace);
      const RankPlan& neediest = *std::ranges::max_element(plan.ranks, {}, TotalArenaSize);
      const MemoryNeed need = FindNeediestRank(job, pace);
      EXPECT_EQ(need.rank, neediest.rank) << seed;
      EXPECT_EQ(need.size, TotalArenaSize(neediest)) << seed;
    }
  }
}

Schedule RandomSchedule(uint32_t seed) {
  std::mt19937 random(seed);
  Schedule schedule{.lanes = std::vector(2 + random() % 6, Fabric::kHost)};
  for (uint32_t index = 0, count = 2 + random() % 40; index < count; ++index) {
    PlanNode node{.lane = static_cast<int32_t>(random() % schedule.lanes.size())};
    if (node.lane != kHostLane && random() % 2 == 0) node.action = Action::kCall;
    for (uint32_t edges = random() % 6; edges > 0 && index > 0; --edges) {
      const auto earlier = static_cast<int32_t>(index - 1 - random() % std::min(index, 4U));
      if (schedule.nodes[earlier].lane != kHostLane) node.after.push_back(earlier);
    }
    schedule.nodes.push_back(node);
  }
  return schedule;
}

// For each node, a bit for each that it follows, however indirectly.
std::vector<std::bitset<64>> Ancestors(const std::vector<PlanNode>& nodes) {
  std::vector<std::bitset<64>> ancestors(nodes.size());
  for (int32_t later = 0; later < std::ssize(nodes); ++later) {
    for (int32_t node = 0; node < later; ++node) {
      if (nodes[node].lane == nodes[later].lane || nodes[node].lane == kHostLane ||
          std::ranges::count(nodes[later].after, node) > 0) {
        (ancestors[later] |= ancestors[node]).set(node);
      }
    }
  }
  return ancestors;
}

TEST(Overlap, IsThatOfCallsWithNoPathBetweenThem) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    const Schedule schedule = RandomSchedule(seed);
    const std::vector<PlanNode>& nodes = schedule.nodes;
    const std::vector<std::bitset<64>> ancestors = Ancestors(nodes);
    const Overlap overlap = FindOverlap(schedule);
    std::vector<bool> overlaps(nodes.size());
    for (size_t later = 0; later < nodes.size(); ++later) {
      for (size_t node = 0; node < later && nodes[later].action == Action::kCall; ++node) {
        if (nodes[node].action != Action::kCall || ancestors[later][node]) continue;
        overlaps[node] = overlaps[later] = true;
        ASSERT_NE(overlap.arena_of_lane[nodes[node].lane], overlap.arena_of_lane[nodes[later].lane])
            << seed;
      }
    }
    ASSERT_EQ(overlap.overlaps_another, overlaps) << seed;
  }
}

}  // namespace
}  // namespace commreplay
