#include <numeric>

#include "tests/support/files.h"
#include "tests/support/jobs.h"
#include "tests/support/notes.h"

namespace commreplay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::vector<std::vector<GlobalRank>> MembersInUse(const Workload& workload) {
  std::vector<bool> used(workload.groups.size());
  for (const RankTrace& trace : workload.ranks) {
    for (const Membership& membership : trace.groups) used[membership.group] = true;
  }
  std::vector<std::vector<GlobalRank>> members;
  for (size_t group = 0; group < used.size(); ++group) {
    if (used[group]) members.push_back(workload.groups[group].members);
  }
  return members;
}

int32_t AddUnlisted(RankWriter& writer, RecordedGroup group) {
  writer.record.groups.push_back(std::move(group));
  return static_cast<int32_t>(writer.record.groups.size()) - 1;
}

TEST(Groups, AreToldApartByNameAndMembers) {
  std::vector<RankWriter> ranks = Writers(4);
  for (int32_t rank = 0; rank < 4; ++rank) {
    RankWriter& writer = ranks[rank];
    writer.Sync({AllReduce(1)});
    writer.Sync({AllReduce(2)}, writer.AddGroup("twin", {0, 1, 2, 3}));
    writer.Sync({AllReduce(3)}, writer.AddGroup("3fa9", {rank | 1, rank & 2}));
    writer.Sync({AllReduce(4)}, writer.AddGroup("alone", {rank}));
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(MembersInUse(job.workload),
              UnorderedElementsAre(FirstRanks(4), FirstRanks(4), Ranks({1, 0}), Ranks({3, 2}),
                                   Ranks({0}), Ranks({1}), Ranks({2}), Ranks({3})));
  EXPECT_EQ(job.matching.matches.size(), 8);
  EXPECT_EQ(job.workload.ranks[2].groups[2].own_rank, GroupRank(1));
}

TEST(Groups, KnownOnlyByPointersAreFoundFromTheirCalls) {
  std::vector<RankWriter> ranks = Writers(4);
  for (int32_t rank = 0; rank < 4; ++rank) {
    RankWriter& writer = ranks[rank];
    writer.record.groups.clear();
    writer.record.world_size.reset();
    writer.Sync({AllReduce(1)}, AddUnlisted(writer, {.own_rank = GroupRank(rank)}));
    writer.Sync({AllReduce(2)}, AddUnlisted(writer, {.own_rank = GroupRank(rank % 2)}));
    writer.Sync({AllReduce(3)}, AddUnlisted(writer, {.own_rank = GroupRank(rank / 2)}));
    writer.Sync({AllReduce(4)}, AddUnlisted(writer, {.own_rank = GroupRank(rank)}));
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(MembersInUse(job.workload),
              UnorderedElementsAre(FirstRanks(4), FirstRanks(4), Ranks({0, 1}), Ranks({2, 3}),
                                   Ranks({0, 2}), Ranks({1, 3})));
  EXPECT_THAT(job.workload.notes, Noted(NoteCode::kMembersFromCalls));
}

// The notes of a job of four ranks, of which `members` use groups of two that are all named "id".
Notes NotesOfPairs(const std::vector<int32_t>& members, std::optional<int32_t> size) {
  std::vector<RankWriter> ranks = Writers(4);
  for (int32_t index = 0; index < std::ssize(members); ++index) {
    RankWriter& writer = ranks[members[index]];
    const RecordedGroup group{.name = "id", .size = size, .own_rank = GroupRank(index % 2)};
    writer.Sync({AllReduce(1)}, AddUnlisted(writer, group));
  }
  return Linked(ranks).value().notes;
}

TEST(Groups, WhoseMembersAllStateTheirPlaceAreNoGuess) {
  const auto guessed =
      testing::AnyOf(Noted(NoteCode::kMembersFromCalls), Noted(NoteCode::kMembersEvenlySpaced),
                     Noted(NoteCode::kWorldGroupAssumed));
  EXPECT_THAT(NotesOfPairs({3, 1}, 2), testing::Not(guessed));
  EXPECT_THAT(NotesOfPairs({3, 1}, std::nullopt), guessed);
  EXPECT_THAT(NotesOfPairs({0, 1, 2, 3}, 2), guessed);
}

TEST(Groups, ARankThatDisagreesIsNotTakenForAnotherGroup) {
  std::vector<RankWriter> ranks = Writers(3);
  for (int32_t rank = 0; rank < 3; ++rank) {
    ranks[rank].record.groups = {{.own_rank = GroupRank(rank)}};
    ranks[rank].Sync({AllReduce(rank == 2 ? 9 : 8)});
  }
  EXPECT_THAT(Refusal(ranks), HasSubstr("disagree on the size"));
}

TEST(Groups, TakeTheirMembersFromARankThatListsThem) {
  std::vector<RankWriter> ranks = Writers(3);
  ranks[0].Sync({AllReduce(1)}, ranks[0].AddGroup("odd", {2, 0}));
  ranks[2].Sync({AllReduce(1)}, AddUnlisted(ranks[2], {.name = "odd"}));
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(MembersInUse(job.workload), ElementsAre(Ranks({2, 0})));
}

TEST(Groups, OfAKnownSizeAreStridedAroundALoneRank) {
  RankWriter writer(5, 8);
  writer.Sync({AllReduce(1)},
              AddUnlisted(writer, {.name = "dp", .size = 4, .own_rank = GroupRank(2)}));
  CR_ASSERT_OK_AND_ASSIGN(const Workload workload, Linked({writer}));
  EXPECT_THAT(MembersInUse(workload), ElementsAre(Ranks({1, 3, 5, 7})));
  EXPECT_THAT(workload.notes, Noted(NoteCode::kMembersEvenlySpaced));
}

TEST(Groups, AsLargeAsTheWorldTakeTheirOrderFromTheRanks) {
  std::vector<RankWriter> ranks = Writers(3);
  for (int32_t rank = 0; rank < 3; ++rank) {
    ranks[rank].Sync({AllReduce(1)}, ranks[rank].AddGroup("reversed", {0, 1, 2}));
    ranks[rank].record.groups.back().own_rank = GroupRank(2 - rank);
  }
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job, Checked(ranks));
  EXPECT_THAT(MembersInUse(job.workload), ElementsAre(Ranks({2, 1, 0})));
}

// A 2 x `columns` mesh on gloo, whose ranks each make one call that names no group.
std::vector<RankWriter> UnnamedCallOnMesh(int32_t columns, const Op& op,
                                          std::optional<int32_t> evident_size) {
  std::vector<RankWriter> ranks = Writers(2 * columns, Fabric::kHost);
  for (int32_t rank = 0; rank < 2 * columns; ++rank) {
    RankWriter& writer = ranks[rank];
    std::vector<int32_t> row(columns);
    std::iota(row.begin(), row.end(), rank - rank % columns);
    writer.AddGroup("row", row);
    writer.AddGroup("column", {rank % columns, rank % columns + columns});
    writer.Sync({op}, AddUnlisted(writer, {.size = evident_size, .fabric = Fabric::kHost}));
  }
  return ranks;
}

TEST(Groups, ThatGlooDoesNotNameAreFoundByTheirSize) {
  CR_ASSERT_OK_AND_ASSIGN(const CheckedJob job,
                          Checked(UnnamedCallOnMesh(3, Collective(Kind::kAllGather, 8), 2)));
  EXPECT_THAT(MembersInUse(job.workload),
              UnorderedElementsAre(Ranks({0, 3}), Ranks({1, 4}), Ranks({2, 5})));
  EXPECT_TRUE(HasNote(job.workload.notes, NoteCode::kGroupsFromSizes));
}

TEST(Groups, ThatGlooDoesNotTellApartAreNotGuessed) {
  EXPECT_THAT(Refusal(UnnamedCallOnMesh(3, AllReduce(8), std::nullopt)),
              HasSubstr("the all_reduce of rank 0 fits 3 of the listed ones"));
  const std::vector<RankWriter> square = UnnamedCallOnMesh(2, Collective(Kind::kAllGather, 8), 2);
  EXPECT_THAT(Refusal(square), HasSubstr("the all_gather of rank 0 fits 2 of the listed ones"));
  EXPECT_TRUE(Linked(square).ok());
  std::vector<RankWriter> sizes_only = Writers(4, Fabric::kHost);
  for (RankWriter& writer : sizes_only) {
    AddUnlisted(writer, {.name = "pair", .size = 2, .fabric = Fabric::kHost});
    writer.Sync({AllReduce(8)}, AddUnlisted(writer, {.fabric = Fabric::kHost}));
  }
  EXPECT_THAT(Refusal(sizes_only), HasSubstr("(a group of 2; ranks 0-3)"));
}

TEST(Groups, ThatCannotBeRightAreRefused) {
  RankWriter outsider(0, 4);
  outsider.Sync({AllReduce(1)}, outsider.AddGroup("g", {1, 2}));
  EXPECT_THAT(Refusal({outsider}), HasSubstr("rank-0.json: rank 0 makes calls on group g"));

  RankWriter twice(0, 4);
  twice.Sync({AllReduce(1)}, twice.AddGroup("g", {0, 0}));
  EXPECT_THAT(Refusal({twice}), HasSubstr("listed twice"));

  RankWriter beyond(0, 4);
  beyond.Sync({AllReduce(1)}, beyond.AddGroup("g", {0, 9}));
  EXPECT_THAT(Refusal({beyond}), HasSubstr("a job of 4"));
}

}  // namespace
}  // namespace commreplay
