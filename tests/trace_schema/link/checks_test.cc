#include <numeric>
#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "trace_schema/link/check/walk.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/shares.h"

namespace commreplay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string RefusalOfPair(const Op& on_rank_0, const Op& on_rank_1) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Sync({on_rank_0}).sequence = 41;
  ranks[1].Sync({on_rank_1}).sequence = 41;
  return Refusal(ranks);
}

TEST(Agreement, NamesTheRanksGroupSequenceAndFiles) {
  EXPECT_THAT(RefusalOfPair(AllReduce(8), AllReduce(9)),
              AllOf(HasSubstr("size"), HasSubstr("group 0 (ranks 0-1), seq 41"),
                    HasSubstr("rank 0 (rank-0.json) has all_reduce of 8 float32"),
                    HasSubstr("rank 1 (rank-1.json) has all_reduce of 9 float32")));
}

TEST(Agreement, CoversEveryArgument) {
  Op integers = AllReduce(8);
  integers.type = DataType::kInt32;
  Op maximum = AllReduce(8);
  maximum.reduce_op = ReduceOp::kMax;
  EXPECT_EQ(RefusalOfPair(AllReduce(8), AllReduce(8)), "");
  EXPECT_THAT(RefusalOfPair(AllReduce(8), integers), HasSubstr("on the dtype"));
  EXPECT_THAT(RefusalOfPair(AllReduce(8), maximum), HasSubstr("on the reduce op"));
  EXPECT_THAT(RefusalOfPair(AllReduce(8), Collective(Kind::kAllGather, 8)),
              HasSubstr("on the kind"));
  for (const Kind kind : {Kind::kBroadcast, Kind::kReduce, Kind::kGather, Kind::kScatter}) {
    EXPECT_EQ(RefusalOfPair(Collective(kind, 8, 1), Collective(kind, 8, 1)), "");
    EXPECT_THAT(RefusalOfPair(Collective(kind, 8, 0), Collective(kind, 8, 1)),
                HasSubstr("on the root"));
    EXPECT_THAT(RefusalOfPair(Collective(kind, 8), Collective(kind, 4)), HasSubstr("on the size"));
    EXPECT_THAT(RefusalOfPair(Collective(kind, 8, 2), Collective(kind, 8, 2)),
                HasSubstr("root is 2"));
  }
  for (const Kind kind : {Kind::kAllGather, Kind::kReduceScatter}) {
    EXPECT_THAT(RefusalOfPair(Collective(kind, 8), Collective(kind, 4)), HasSubstr("on the size"));
  }
  EXPECT_THAT(RefusalOfPair(Send(1, 8), Recv(0, 4)), HasSubstr("on the size"));
}

TEST(Agreement, ComparesTheAllToAllMatrix) {
  EXPECT_EQ(RefusalOfPair(AllToAll({1, 2}, {1, 3}), AllToAll({3, 4}, {2, 4})), "");
  EXPECT_THAT(RefusalOfPair(AllToAll({1, 2}, {1, 3}), AllToAll({3, 4}, {5, 4})),
              HasSubstr("sends 2 elements to rank 1, but rank 1 (rank-1.json) expects 5"));
  EXPECT_THAT(RefusalOfPair(AllToAll({2, 2}, {2, 2}), AllToAll({3, 3}, {3, 3})),
              HasSubstr("splits"));
  EXPECT_THAT(RefusalOfPair(AllToAll({1, 2, 3}, {1, 2, 3}), AllToAll({3, 3}, {3, 3})),
              HasSubstr("3 splits"));
}

TEST(Agreement, RefusesSizesThatOverflowOnceTheGroupIsKnown) {
  const Op huge = Collective(Kind::kAllGather, int64_t{1} << 38);
  EXPECT_THAT(RefusalOfPair(huge, huge), HasSubstr("overflows"));
}

TEST(Agreement, UnrecordedSplitsKeepEachRanksTotals) {
  std::vector<RankWriter> ranks = Writers(3);
  const int64_t sent[] = {10, 1, 30};
  const int64_t received[] = {20, 21, 0};
  for (int rank = 0; rank < 3; ++rank) {
    Op op = Collective(Kind::kAllToAll, sent[rank]);
    op.output = Elements(received[rank]);
    ranks[rank].Sync({op}).splits_unrecorded = true;
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  for (int rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(OpAt(job.workload, {{rank, 0}}).input, Elements(sent[rank]));
    EXPECT_EQ(OpAt(job.workload, {{rank, 0}}).output, Elements(received[rank]));
  }
}

Op Sizeless(Kind kind, int32_t root) {
  return {.kind = kind, .size_unknown = true, .root_or_peer = GroupRank(root)};
}

TEST(FromMembers, TheRootsSizeServesAllInEachStepThatTheyShare) {
  std::vector<RankWriter> ranks = Writers(2, Fabric::kHost);
  for (const int64_t step : {1, 2, 3}) {
    ranks[1].Sync({Collective(Kind::kScatter, 10 * step, 1)}).step_number = step;
    if (step > 1) ranks[0].Sync({Sizeless(Kind::kScatter, 1)}).step_number = step;
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_EQ(OpAt(job.workload, {{0, 0}}).output, Elements(20));
  EXPECT_EQ(OpAt(job.workload, {{0, 1}}).output, Elements(30));
  EXPECT_EQ(OpAt(job.workload, {{0, 1}}).input, Elements(0));
  EXPECT_EQ(OpAt(job.workload, {{1, 1}}).input, Elements(60));
  EXPECT_TRUE(HasNote(job.workload.notes, NoteCode::kSizeFromRoot));
}

TEST(FromMembers, AMissingSizeAsksForShapesOnlyIfNoCallHasThem) {
  std::vector<RankWriter> ranks = Writers(2);
  for (RankWriter& rank : ranks) rank.Timed({Sizeless(Kind::kScatter, 0)}, 10, Us(10, 20));
  EXPECT_THAT(Refusal(ranks), HasSubstr("record_shapes"));
  for (RankWriter& rank : ranks) rank.Timed({AllReduce(8)}, 30, Us(30, 40));
  EXPECT_THAT(Refusal(ranks),
              AllOf(HasSubstr("no size"), testing::Not(HasSubstr("record_shapes"))));
}

TEST(FromMembers, UnevenSharesAreTheMembersOwnSizes) {
  for (const Kind kind : {Kind::kAllGather, Kind::kReduceScatter}) {
    std::vector<RankWriter> ranks = Writers(3);
    const int64_t shares[] = {5, 0, 7};
    for (int rank = 0; rank < 3; ++rank) {
      ranks[rank].Sync({Collective(kind, shares[rank])}).splits_unrecorded = true;
    }
    CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
    for (int rank = 0; rank < 3; ++rank) {
      const Op& op = OpAt(job.workload, {{rank, 0}});
      EXPECT_THAT(Info(kind).gathers() ? op.splits->output : op.splits->input,
                  ElementsAre(Elements(5), Elements(0), Elements(7)));
      EXPECT_EQ(op.input + op.output, Elements(12 + shares[rank]));
    }
    // A member that took the call to be even did not agree with the others.
    ranks[2].record.calls[0].splits_unrecorded = false;
    EXPECT_THAT(Refusal(ranks), HasSubstr("on the size"));
  }
}

std::vector<RankWriter> WithSequences(const std::vector<std::vector<int64_t>>& of_rank) {
  std::vector<RankWriter> ranks = Writers(static_cast<int32_t>(of_rank.size()));
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const int64_t sequence : of_rank[rank])
      ranks[rank].Sync({AllReduce(sequence)}).sequence = sequence;
  }
  return ranks;
}

std::vector<int64_t> SizesOn(const CheckedJob& job, int rank) {
  std::vector<int64_t> sizes;
  for (const Call& call : job.workload.ranks[rank].calls()) {
    sizes.push_back(std::max(call.ops[0].input, call.ops[0].output).value());
  }
  return sizes;
}

TEST(Trim, KeepsTheCommonRangeWithOrWithoutSequenceNumbers) {
  for (const bool numbered : {true, false}) {
    std::vector<RankWriter> ranks = WithSequences({{1, 2, 3, 4}, {2, 3}, {2, 3, 4, 5}});
    for (RankWriter& rank : ranks) {
      for (RecordedCall& call : rank.record.calls)
        call.sequence = numbered ? call.sequence : std::nullopt;
    }
    CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
    for (int rank = 0; rank < 3; ++rank) EXPECT_THAT(SizesOn(job, rank), ElementsAre(2, 3));
    EXPECT_THAT(NotesText(job.workload.notes), HasSubstr("4 of ranks 0, 2 are left out"));
  }
}

TEST(Trim, AHoleIsAnError) {
  EXPECT_THAT(Refusal(WithSequences({{1, 2, 3}, {1, 3}})),
              AllOf(HasSubstr("rank 1 (rank-1.json) lacks"), HasSubstr("seq 2")));
  EXPECT_THAT(Refusal(WithSequences({{1, 3}, {1, 2, 3}})), HasSubstr("rank 0 (rank-0.json) lacks"));
  EXPECT_THAT(Refusal(WithSequences({{1, 2}, {3, 4}})), HasSubstr("no call in common"));
  EXPECT_THAT(Refusal(WithSequences({{1, 2}, {}})), HasSubstr("no call in common"));
}

TEST(Trim, AGroupsLastCallIsAHoleIfTheRankGoesOn) {
  std::vector<RankWriter> ranks = WithSequences({{1, 2}, {1}});
  for (RankWriter& rank : ranks) rank.Sync({AllReduce(7)}, rank.AddGroup("other", {0, 1}));
  EXPECT_THAT(Refusal(ranks), AllOf(HasSubstr("rank 1 (rank-1.json) lacks"), HasSubstr("seq 2")));
}

TEST(Trim, SendsAndReceivesAreCutToTheCommonSteps) {
  std::vector<RankWriter> ranks = Writers(2);
  for (const int64_t step : {1, 2, 3}) ranks[0].Sync({Send(1, step)}).step_number = step;
  for (const int64_t step : {2, 3}) ranks[1].Sync({Recv(0, step)}).step_number = step;
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(SizesOn(job, 0), ElementsAre(2, 3));
}

TEST(Trim, ShiftedStepsAreNotPairedThoughTheirCountsAgree) {
  std::vector<RankWriter> ranks = Writers(2);
  for (const int64_t step : {1, 2, 3}) {
    ranks[0].Sync({AllReduce(step)}).step_number = step;
    ranks[1].Sync({AllReduce(step + 1)}).step_number = step + 1;
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(SizesOn(job, 0), ElementsAre(2, 3));
}

TEST(Trim, AHoleAmongEqualCallsShowsInItsStep) {
  std::vector<RankWriter> ranks = Writers(2);
  for (const int64_t step : {1, 1, 2, 2, 3, 3}) ranks[0].Sync({AllReduce(8)}).step_number = step;
  for (const int64_t step : {1, 1, 2, 3, 3}) ranks[1].Sync({AllReduce(8)}).step_number = step;
  EXPECT_THAT(Refusal(ranks), AllOf(HasSubstr("rank 1 (rank-1.json) lacks"), HasSubstr("call 4")));
}

TEST(Trim, AMessageShowsThatItsRankWasStillRecording) {
  std::vector<RankWriter> ranks = WithSequences({{1, 2}, {1}});
  ranks[0].Sync({Send(1)});
  ranks[1].Sync({Recv(0)});
  EXPECT_THAT(Refusal(ranks), HasSubstr("rank 1 (rank-1.json) lacks"));
}

TEST(Trim, LosingMostOfARecordingNeedsSalvage) {
  std::vector<int64_t> many(30);
  std::iota(many.begin(), many.end(), 1);
  const std::vector<RankWriter> ranks = WithSequences({many, {1}});
  EXPECT_THAT(Refusal(ranks),
              AllOf(HasSubstr("rank 1 (rank-1.json) holds too little"), HasSubstr("--salvage")));
  EXPECT_TRUE(Checked(ranks, {.cut_short = true}).ok());
}

TEST(Trim, CountersThatEarlierSendsHaveOffsetAreSetAside) {
  std::vector<RankWriter> ranks = Writers(2);
  for (int64_t rank = 0; rank < 2; ++rank) {
    for (const int64_t size : {1, 2, 3}) {
      RecordedCall& call = ranks[rank].Sync({AllReduce(size)});
      call.sequence = size + rank;
    }
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(SizesOn(job, 1), ElementsAre(1, 2, 3));
}

TEST(Messages, AnUnpairedOneIsAnErrorUnlessFilesAreCutShort) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Sync({Send(1, 1)});
  ranks[0].Sync({Send(1, 2)});
  ranks[1].Sync({Recv(0, 1)});
  EXPECT_THAT(Refusal(ranks),
              AllOf(HasSubstr("unpaired send"), HasSubstr("send of 2 float32 to rank 1")));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks, {.cut_short = true}));
  EXPECT_THAT(SizesOn(job, 0), ElementsAre(1));
}

TEST(Messages, FromAnyRankFindTheirSenders) {
  std::vector<RankWriter> ranks = Writers(3, Fabric::kHost);
  ranks[0].Sync({Recv(kUnknownPartner.value(), 5)});
  ranks[0].Sync({Recv(kUnknownPartner.value(), 4)});
  ranks[1].Sync({Send(0, 4)});
  ranks[2].Sync({Send(0, 5)});
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_EQ(OpAt(job.workload, {{0, 0}}).root_or_peer, GroupRank(2));
  EXPECT_EQ(OpAt(job.workload, {{0, 1}}).root_or_peer, GroupRank(1));
}

TEST(Messages, MayOvertakeEachOtherByTag) {
  std::vector<RankWriter> ranks = Writers(2, Fabric::kHost);
  for (const int32_t tag : {1, 2}) ranks[0].Async({Send(1, tag, tag)});
  for (const int32_t tag : {2, 1}) ranks[1].Sync({Recv(0, tag, tag)});
  EXPECT_EQ(Refusal(ranks), "");
}

std::vector<RankWriter> SendThenReceiveInARing(Batching batching) {
  std::vector<RankWriter> ranks = Writers(3);
  for (int32_t rank = 0; rank < 3; ++rank) {
    const Ops ops = {Send((rank + 1) % 3), Recv((rank + 2) % 3)};
    if (batching == Batching::kBatched) {
      ranks[rank].Sync(ops);
    } else {
      for (const Op& op : ops) ranks[rank].Sync({op}).batching = batching;
    }
  }
  return ranks;
}

TEST(Deadlock, SendsWaitForTheirReceivesUnlessBatched) {
  EXPECT_THAT(Refusal(SendThenReceiveInARing(Batching::kAlone)),
              AllOf(HasSubstr("deadlock"), HasSubstr("rank 0 (rank-0.json) waits for rank 1"),
                    HasSubstr("rank 2 (rank-2.json) waits for rank 0")));
  EXPECT_EQ(Refusal(SendThenReceiveInARing(Batching::kUnrecorded)), "");
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job,
                          Checked(SendThenReceiveInARing(Batching::kBatched)));
  EXPECT_EQ(job.matching.matches.size(), 1);
}

TEST(Deadlock, ABatchMayMeetSingleCalls) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Sync({Send(1), Recv(1)});
  ranks[1].Sync({Recv(0)});
  ranks[1].Sync({Send(0)});
  EXPECT_EQ(Refusal(ranks), "");
}

TEST(Deadlock, ABatchDoesNotMoveSingleSendsOntoTheGroupsCommunicator) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].Async({Send(1)});
  for (RankWriter& rank : ranks) rank.Sync({AllReduce(8)});
  ranks[1].Sync({Recv(0)});
  for (int32_t rank = 0; rank < 2; ++rank) ranks[rank].Sync({Send(1 - rank), Recv(1 - rank)});
  EXPECT_EQ(Refusal(ranks), "");
}

TEST(Deadlock, CrossedGroupsHangOnlyIfTheyAreWaitedFor) {
  for (const bool waited : {true, false}) {
    std::vector<RankWriter> ranks = Writers(2);
    for (int32_t rank = 0; rank < 2; ++rank) {
      ranks[rank].AddGroup("other", {0, 1});
      for (const int32_t slot : {rank, 1 - rank})
        ranks[rank].Async({AllReduce(8)}, slot).synchronous = waited;
    }
    EXPECT_EQ(Refusal(ranks).starts_with("deadlock"), waited) << Refusal(ranks);
  }
}

std::vector<Nanos> OffsetsWithClockAhead(int64_t ahead, const std::string& second_host) {
  std::vector<RankWriter> ranks = Writers(2);
  ranks[0].record.host = "a";
  ranks[0].Step(1, Us(0, 1000));
  ranks[0].Timed({AllReduce(8)}, 100, Us(100, 500));
  ranks[1].record.host = second_host;
  ranks[1].Step(1, Us(ahead + 300, ahead + 1000));
  ranks[1].Timed({AllReduce(8)}, ahead + 400, Us(ahead + 400, ahead + 500));
  return StartOffsets(Checked(ranks)->workload);
}

TEST(Clocks, OfDifferentHostsAreAlignedAndSkewIsKept) {
  EXPECT_THAT(OffsetsWithClockAhead(5'000'000, "b"), ElementsAre(Us(0), Us(300)));
  EXPECT_THAT(OffsetsWithClockAhead(5'000'000, ""), ElementsAre(Us(0), Us(300)));
  EXPECT_THAT(OffsetsWithClockAhead(70, "a"), ElementsAre(Us(0), Us(370)));
}

TEST(Clocks, AreNotMovedByARootThatLeavesEarly) {
  for (const int32_t root : {0, 1}) {
    std::vector<RankWriter> ranks = Writers(2);
    ranks[0].Timed({Collective(Kind::kBroadcast, 8, root)}, 100, Us(100, 110));
    ranks[1].Timed({Collective(Kind::kBroadcast, 8, root)}, 1100, Us(1100, 1110));
    // Rank 0 cannot have received before rank 1 sent.
    EXPECT_EQ(StartOffsets(Checked(ranks)->workload)[0], Us(1000 * root));
  }
}

TEST(Shares, AddUpExactly) {
  const Shares weights = {Elements(1), Elements(0), Elements(2)};
  EXPECT_THAT(Apportion(Elements(10), weights), ElementsAre(Elements(3), Elements(0), Elements(7)));
  EXPECT_THAT(EqualShares(Elements(5), 3), ElementsAre(Elements(2), Elements(2), Elements(1)));
}

TEST(Messages, ACutFileEndsARingOneRankAfterAnother) {
  std::vector<RankWriter> ranks = Writers(5);
  for (int32_t rank = 0; rank < 5; ++rank) {
    for (int round = 0; round < (rank == 2 ? 1 : 3); ++round) {
      ranks[rank].Sync({Send((rank + 1) % 5), Recv((rank + 4) % 5)}).batching = Batching::kBatched;
    }
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks, {.cut_short = true}));
  for (const RankTrace& trace : job.workload.ranks) EXPECT_EQ(trace.calls().size(), 1);
}

// Stored workload files have these very words.
TEST(Messages, ArePairedFromTheEndAfterTheNoteOfAFullBuffer) {
  std::vector<RankWriter> ranks = Writers(2);
  for (const int64_t count : {1, 2}) ranks[0].Sync({Send(1, count)});
  ranks[1].Sync({Recv(0, 2)});
  AddNote(ranks[1].record.notes, NoteCode::kDumpBufferFull, "In any words.");
  EXPECT_EQ(Refusal(ranks), "");
}

TEST(Deadlock, IsFoundOnAnyOfManyLanes) {
  for (const bool crossed : {false, true}) {
    std::vector<RankWriter> ranks = Writers(150);
    for (int32_t peer = 1; peer < 150; ++peer) {
      ranks[0].Sync({Send(peer)});
      ranks[0].Sync({Recv(peer)});
      const bool sends_first = crossed && peer == 140;
      ranks[peer].Sync({sends_first ? Send(0) : Recv(0)});
      ranks[peer].Sync({sends_first ? Recv(0) : Send(0)});
    }
    EXPECT_EQ(Refusal(ranks).find("waits for rank 140") != std::string::npos, crossed);
    EXPECT_EQ(Refusal(ranks).empty(), !crossed);
  }
}

TEST(Lanes, RanksOfOneProgramAreTwinsOnlyIfTheirGroupsCoincideAlike) {
  std::vector<RankWriter> ranks = Writers(4);
  for (int32_t rank = 0; rank < 4; ++rank) {
    ranks[rank].Sync({AllReduce(8)}, ranks[rank].AddGroup("a", {rank / 2 * 2, rank / 2 * 2 + 1}));
    ranks[rank].Sync({AllReduce(8)}, ranks[rank].AddGroup("b", {rank / 2 * 2, rank / 2 * 2 + 1}));
  }
  CR_ASSERT_OK_AND_ASSIGN(Workload workload, Linked(ranks));
  for (RankTrace& trace : workload.ranks) {
    trace.program = workload.ranks[0].program;
    if (trace.rank >= GlobalRank(2)) trace.groups[1] = trace.groups[0];
  }
  EXPECT_THAT(FindTwins(workload, *MatchCalls(workload)), ElementsAre(0, 0, 2, 2));
}

}  // namespace
}  // namespace commreplay
