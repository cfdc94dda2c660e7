#include "trace_schema/model/member_list.h"

#include <algorithm>
#include <vector>

#include "absl/hash/hash.h"
#include "gtest/gtest.h"

namespace commreplay {
namespace {

std::vector<GlobalRank> AsRanks(const std::vector<int>& numbers) {
  return {numbers.begin(), numbers.end()};
}

TEST(MemberList, AnswersAsAVectorDoes) {
  const std::vector<std::vector<int>> lists = {{},     {5},       {0, 1, 2, 3}, {3, 7, 11}, {1, 0},
                                               {4, 4}, {0, 2, 3}, {9, 2, 9, 1}, {-1, 0, 1}};
  for (const std::vector<int>& numbers : lists) {
    const std::vector<GlobalRank> ranks = AsRanks(numbers);
    const MemberList list(ranks);
    EXPECT_EQ(list.ToVector(), ranks);
    if (!ranks.empty()) {
      EXPECT_EQ(list.Highest(), std::ranges::max(ranks));
    }
    for (int rank = -5; rank < 20; ++rank) {
      const auto place = std::ranges::find(numbers, rank) - numbers.begin();
      EXPECT_EQ(list.Find(GlobalRank(rank)).value_or(GroupRank(ranks.size())).value(), place);
      EXPECT_EQ(list.Contains(GlobalRank(rank)), place < std::ssize(ranks));
    }
    for (const std::vector<int>& other : lists) {
      EXPECT_EQ(list == MemberList(AsRanks(other)), numbers == other);
    }
  }
}

TEST(MemberList, IsTheSameFromAStrideAsFromItsRanks) {
  for (const auto& [strided, listed] :
       {std::pair(MemberList::Strided(GlobalRank(3), 4, 3), MemberList(AsRanks({3, 7, 11}))),
        std::pair(MemberList::Strided(GlobalRank(3), 4, 1), MemberList(AsRanks({3})))}) {
    EXPECT_TRUE(strided == listed);
    EXPECT_EQ(absl::HashOf(strided), absl::HashOf(listed));
  }
}

}  // namespace
}  // namespace commreplay
