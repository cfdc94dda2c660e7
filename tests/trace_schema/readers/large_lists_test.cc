#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "trace_schema/link/graph/activity.h"
#include "trace_schema/model/nearly_sorted.h"
#include "trace_schema/readers/pytorch/kineto/device_activity.h"
#include "trace_schema/readers/pytorch/kineto/name_memo.h"

namespace commreplay::pytorch {
namespace {

template <typename Item>
Item Repacked(const Item& item) {
  return Packing<Item>::FromRow(Packing<Item>::ToRow(item));
}

constexpr TimeSpan kSpan{Nanos(1'700'000'000'000'000'001), Nanos(1'700'000'000'000'000'777)};

// The bindings stop compiling when a type gains a field, which its Packing must then learn.
TEST(PackingTest, KeepsEveryFieldOfTheHostsEvents) {
  const auto [span, id, name_hash, thread] = Repacked(HostOperator{kSpan, 5, 0xFFFF'FFF0, -7});
  EXPECT_EQ(std::tuple(span, id, name_hash, thread), std::tuple(kSpan, 5, 0xFFFF'FFF0, -7));
  const auto [call_span, correlation, caller, effect] =
      Repacked(RuntimeCall{kSpan, -1, 3, RuntimeCall::Effect::kQuery});
  EXPECT_EQ(std::tuple(call_span, correlation, caller, effect),
            std::tuple(kSpan, -1, 3, RuntimeCall::Effect::kQuery));
}

TEST(PackingTest, KeepsEveryFieldOfTheDevicesEvents) {
  for (int flags = 0; flags < 32; ++flags) {
    const auto has = [&](int bit) { return (flags >> bit & 1) != 0; };
    const std::optional<Bypass> given = has(4) ? std::optional(Bypass{0}) : std::nullopt;
    const auto [span, stream, correlation, detail, bypass, is_nccl, is_copy, to_pageable, timed] =
        Repacked(DeviceEvent{kSpan, 7, 9, kNoIndex, given, has(0), has(1), has(2), has(3)});
    EXPECT_EQ(std::tuple(span, stream, correlation, detail, bypass),
              std::tuple(kSpan, 7, 9, kNoIndex, given));
    EXPECT_EQ((std::array<bool, 4>{is_nccl, is_copy, to_pageable, timed}),
              (std::array{has(0), has(1), has(2), has(3)}));
  }
  for (const std::optional<TimeSpan> given :
       {std::optional<TimeSpan>(), std::optional(TimeSpan{Nanos(3), Nanos(8)})}) {
    const auto [span, stream, launch, thread] = Repacked(DeviceOp{kSpan, 7, given, 4});
    EXPECT_EQ(std::tuple(span, stream, launch, thread), std::tuple(kSpan, 7, given, 4));
  }
}

TEST(PackingTest, KeepsEveryFieldOfAnActivity) {
  for (const bool flag : {false, true}) {
    const auto [issued, span, queue, thread, call, left_over, launch_duration, on_current] =
        Repacked(Activity{Nanos(2), kSpan, 3, 4, 5, flag, Nanos(6), !flag});
    EXPECT_EQ(std::tuple(issued, span, queue, thread, call, left_over, launch_duration, on_current),
              std::tuple(Nanos(2), kSpan, 3, 4, 5, flag, Nanos(6), !flag));
  }
}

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
