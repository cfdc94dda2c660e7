#include "trace_schema/transform/transforms.h"

#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "trace_schema/transform/infer.h"

namespace commreplay {
namespace {

using testing::AllOf;
using testing::HasSubstr;

absl::StatusOr<CheckedJob> Changed(const std::vector<RankWriter>& ranks,
                                   const Transforms& transforms = {}) {
  CR_ASSIGN_OR_RETURN(Workload workload, Linked(ranks));
  CR_ASSIGN_OR_RETURN(workload, Transform(workload, transforms, {}));
  CR_ASSIGN_OR_RETURN(workload, InferAbsentRanks(workload));
  return CheckJob(workload);
}

const Op& OpOf(const CheckedJob& job, int32_t rank, int32_t call) {
  return OpAt(job.workload, {{rank, call}});
}

std::vector<GlobalRank> GroupOf(const CheckedJob& job, int32_t rank, int32_t call) {
  return job.workload.GroupOf(job.workload.ranks[rank], CallAt(job.workload, {rank, call})).members;
}

// Tensor-parallel pairs, sharded over the rest.
std::vector<RankWriter> TensorAndSharded(int32_t replicas) {
  std::vector<RankWriter> ranks = Writers(2 * replicas);
  for (int32_t rank = 0; rank < 2 * replicas; ++rank) {
    std::vector<int32_t> shards;
    for (int32_t replica = 0; replica < replicas; ++replica)
      shards.push_back(2 * replica + rank % 2);
    RankWriter& writer = ranks[rank];
    writer.Timed({AllReduce(10)}, 10, Us(10, 20), 20, writer.AddGroup("tp", {rank & ~1, rank | 1}));
    writer.Timed({Collective(Kind::kAllGather, 6)}, 30, Us(30, 40), 21,
                 writer.AddGroup("dp", shards));
    writer.Timed({Collective(Kind::kBroadcast, 5, 2 * replicas - 1)}, 50, Us(50, 60), 22);
  }
  return ranks;
}

// Two stages, two replicas: ranks 0 and 1 send to ranks 2 and 3.
std::vector<RankWriter> Pipeline() {
  std::vector<RankWriter> ranks = Writers(4);
  for (int32_t rank = 0; rank < 4; ++rank) {
    ranks[rank].Sync({rank < 2 ? Send(rank + 2) : Recv(rank - 2)});
    ranks[rank].Sync({rank < 2 ? Recv(rank + 2) : Send(rank - 2)});
    ranks[rank].Sync({AllReduce(rank < 2 ? 100 : 200)},
                     ranks[rank].AddGroup("dp", {rank & 2, rank | 1}));
  }
  return ranks;
}

std::vector<RankWriter> Experts() {
  std::vector<RankWriter> ranks = Writers(3);
  ranks[0].Sync({AllToAll({1, 2, 3}, {1, 4, 7})});
  ranks[1].Sync({AllToAll({4, 5, 6}, {2, 5, 8})});
  ranks[2].Sync({AllToAll({7, 8, 9}, {3, 6, 9})});
  return ranks;
}

TEST(Infer, RankZeroOfAMeshIsEnough) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed({TensorAndSharded(4)[0]}));
  EXPECT_EQ(GroupOf(job, 5, 0), Ranks({4, 5}));
  EXPECT_EQ(GroupOf(job, 5, 1), Ranks({1, 3, 5, 7}));
  EXPECT_EQ(job.matching.matches.size(), 4 + 2 + 1);
  EXPECT_TRUE(job.workload.ranks[5].inferred);
  EXPECT_EQ(job.workload.ranks[5].program, job.workload.ranks[0].program);
  EXPECT_THAT(NotesText(job.workload.notes), HasSubstr("no trace of ranks 1-7"));
}

TEST(Infer, APipelineNeedsOneRankOfEachStage) {
  const std::vector<RankWriter> all = Pipeline();
  EXPECT_THAT(Message(Changed({all[0]}).status()),
              AllOf(HasSubstr("pipeline"), HasSubstr("Record rank 2 too")));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed({all[0], all[3]}));
  EXPECT_EQ(OpOf(job, 1, 0).root_or_peer, GroupRank(3));
  EXPECT_EQ(OpOf(job, 2, 2).input, Elements(200));
}

TEST(Infer, UnevenAllToAllsOnlyWhereTheRecordedRanksShowThem) {
  const std::vector<RankWriter> all = Experts();
  EXPECT_THAT(Message(Changed({all[0]}).status()),
              AllOf(HasSubstr("--even-splits"), HasSubstr("Record ranks 1-2")));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed({all[0], all[1]}));
  EXPECT_EQ(OpOf(job, 2, 0).InputShare(GroupRank(1), 3), Elements(8));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob even, Changed({all[0]}, {.even_splits = true}));
  EXPECT_EQ(OpOf(even, 2, 0).input, Elements(12));
}

TEST(Infer, AFilterDoesNotHideAPipeline) {
  const std::vector<RankWriter> all = Pipeline();
  EXPECT_THAT(Message(Changed({all[0]}, {.groups = {"dp"}}).status()), HasSubstr("pipeline"));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob stage,
                          Changed({all[0]}, {.groups = {"dp"}, .ranks = {{0, 1}}}));
  EXPECT_EQ(stage.workload.CallCount(), 2);
}

TEST(Infer, AMiddleStageIsNoRing) {
  RankWriter stage(1, 4);
  stage.Async({Recv(0)}).batching = Batching::kUnrecorded;
  stage.Async({Send(2)}).batching = Batching::kUnrecorded;
  EXPECT_THAT(Message(Changed({stage}).status()), HasSubstr("pipeline"));
}

TEST(Infer, ANodesLeaderDoesNotStandInForItsOtherRanks) {
  std::vector<RankWriter> ranks = Writers(6);
  for (int32_t rank = 0; rank < 6; ++rank) {
    const int32_t leader = rank / 3 * 3;
    ranks[rank].Sync({AllReduce(1)},
                     ranks[rank].AddGroup("node", {leader, leader + 1, leader + 2}));
    if (rank == leader) ranks[rank].Sync({AllReduce(2)}, ranks[rank].AddGroup("leaders", {0, 3}));
  }
  ranks.pop_back();
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed(ranks));
  EXPECT_EQ(job.workload.ranks[5].calls().size(), 1);
}

TEST(Infer, APopularExpertIsNotTakenForTheMean) {
  RankWriter popular(0, 3);
  popular.Sync({AllToAll({7, 1, 1}, {7, 7, 7})});
  popular.Sync({AllToAll({7, 7, 7}, {7, 1, 1})});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed({popular}, {.even_splits = true}));
  for (const int32_t call : {0, 1}) EXPECT_EQ(OpOf(job, 2, call).input, Elements(9));
}

TEST(ResizeWorld, CopiesAJobThatHasNoReplicas) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Sync({Send(1)});
  ranks[1].Sync({Recv(0)});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed(ranks, {.world_size = 6}));
  EXPECT_EQ(job.matching.matches.size(), 3);
}

TEST(SelectRanks, KeepsSharesAndTheTimesOfWholeGroups) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed(TensorAndSharded(4), {.ranks = {{2, 5}}}));
  EXPECT_EQ(GroupOf(job, 3, 1), Ranks({1, 3}));
  EXPECT_EQ(OpOf(job, 3, 1).output, Elements(12));
  EXPECT_EQ(OpOf(job, 3, 2).root_or_peer, GroupRank(0));
  EXPECT_TRUE(CallAt(job.workload, {3, 0}).work);
  EXPECT_FALSE(CallAt(job.workload, {3, 1}).work);

  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob experts,
                          Changed(Experts(), {.ranks = {{0, 0}, {2, 2}}}));
  EXPECT_EQ(OpOf(experts, 1, 0), AllToAll({7, 9}, {3, 9}));
}

TEST(SelectRanks, OneStageLosesItsSends) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed(Pipeline(), {.ranks = {{2, 3}}}));
  ASSERT_EQ(job.workload.CallCount(), 2);
  EXPECT_EQ(OpOf(job, 0, 0).input, Elements(200));
  EXPECT_THAT(Message(Changed(Pipeline(), {.ranks = {{2, 4}}}).status()),
              HasSubstr("ranks 0 to 3"));
}

TEST(ResizeWorld, ChangesTheReplicasAndKeepsEachRanksTotals) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob smaller,
                          Changed(TensorAndSharded(4), {.world_size = 6}));
  EXPECT_EQ(GroupOf(smaller, 5, 0), Ranks({4, 5}));
  EXPECT_EQ(GroupOf(smaller, 5, 1), Ranks({1, 3, 5}));
  EXPECT_EQ(OpOf(smaller, 5, 1).input, Elements(8));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob larger,
                          Changed(TensorAndSharded(4), {.world_size = 24}));
  EXPECT_EQ(GroupOf(larger, 23, 0), Ranks({22, 23}));
  EXPECT_EQ(OpOf(larger, 23, 1).output, Elements(24));
  EXPECT_EQ(OpOf(larger, 23, 2).root_or_peer, GroupRank(7));
  EXPECT_THAT(Message(Changed(TensorAndSharded(4), {.world_size = 3}).status()),
              HasSubstr("--dimension"));
  const Transforms both{.world_size = 3, .dimensions = {"dp", "tp"}};
  EXPECT_THAT(NotesText(Changed(TensorAndSharded(4), both)->workload.notes),
              HasSubstr("groups of 2, 4, 8 to groups of 1, 3"));
  EXPECT_THAT(Message(Changed(TensorAndSharded(4), {.world_size = 7}).status()),
              HasSubstr("replicas of 2 ranks"));
}

TEST(ResizeWorld, KeepsAPipelinesStages) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed(Pipeline(), {.world_size = 6}));
  EXPECT_EQ(OpOf(job, 2, 0).root_or_peer, GroupRank(5));
  EXPECT_EQ(GroupOf(job, 4, 2), Ranks({3, 4, 5}));
}

TEST(Sizes, ScaleByShareAndNeverToNothing) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job,
                          Changed(TensorAndSharded(4), {.scale_bytes = 0.01}));
  EXPECT_EQ(OpOf(job, 0, 1).input, Elements(1));
  EXPECT_EQ(OpOf(job, 0, 1).output, Elements(4));
  EXPECT_FALSE(CallAt(job.workload, {0, 1}).work);
  EXPECT_THAT(Message(Changed(Experts(), {.scale_bytes = 1e30}).status()), HasSubstr("limit"));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob even, Changed(Experts(), {.even_splits = true}));
  EXPECT_EQ(OpOf(even, 0, 0), AllToAll({5, 5, 5}, {5, 5, 5}));
}

TEST(Select, ByKindGroupAndStep) {
  EXPECT_EQ(Changed(Pipeline(), {.kinds = {Kind::kRecv}})->workload.CallCount(), 8);
  EXPECT_EQ(Changed(Pipeline(), {.groups = {"dp"}})->workload.CallCount(), 4);
  EXPECT_THAT(Message(Changed(Pipeline(), {.kinds = {Kind::kGather}}).status()),
              HasSubstr("no call of kind gather"));
  EXPECT_THAT(Message(Changed(Pipeline(), {.steps = NumberRange{1, 1}}).status()),
              HasSubstr("marks no steps"));

  RankWriter rank(0, 1);
  for (int64_t step = 5; step <= 7; ++step) {
    rank.Step(step, Us(100 * step, 100 * step + 100));
    rank.Timed({AllReduce(step)}, 100 * step + 10, Us(100 * step + 10, 100 * step + 20));
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Changed({rank}, {.steps = NumberRange{6, 6}}));
  EXPECT_EQ(job.workload.ranks[0].origin, Us(600));
  EXPECT_EQ(CallAt(job.workload, {0, 0}).work, Us(10, 20));
  EXPECT_EQ(OpOf(job, 0, 0).input, Elements(6));
  EXPECT_THAT(Message(Changed({rank}, {.steps = NumberRange{1, 6}}).status()),
              HasSubstr("has steps 5 to 7"));
}

}  // namespace
}  // namespace commreplay
