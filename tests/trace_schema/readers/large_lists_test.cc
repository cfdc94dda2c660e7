#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "trace_schema/model/nearly_sorted.h"
#include "trace_schema/readers/pytorch/kineto/name_memo.h"

namespace commreplay::pytorch {
namespace {

TEST(SortNearlySortedTest, IsAStableSortHoweverLongTheRuns) {
  std::mt19937 random(1);
  for (const int run_length : {1, 20, 70, 333, 1000}) {
    for (const int size : {0, 1, 1000}) {
      std::vector<std::pair<int, int>> items;
      for (int i = 0, key = 0; i < size; ++i) {
        key = static_cast<int>(i % run_length == 0 ? random() % 100 : key + random() % 2);
        items.emplace_back(key, i);
      }
      std::vector<std::pair<int, int>> expected = items;
      std::sort(expected.begin(), expected.end());
      SortNearlySorted(items, [](const std::pair<int, int>& item) { return item.first; });
      EXPECT_EQ(items, expected) << run_length;
    }
  }
}

TEST(NameMemoTest, TellsApartNamesThatShareASlot) {
  static int computed = 0;
  computed = 0;
  NameMemo<std::string> memo([](std::string_view name) {
    ++computed;
    return std::string(name);
  });
  for (const std::string& name :
       std::vector<std::string>{"", "a_same_ending", "b_same_ending", "a_same_ending"}) {
    EXPECT_EQ(memo.Of(name), name);
    EXPECT_EQ(memo.Of(name), name);
  }
  EXPECT_EQ(computed, 4);
  EXPECT_EQ(memo.Of(std::string(1000, 'x')), std::string(1000, 'x'));
}

}  // namespace
}  // namespace commreplay::pytorch
