#include "trace_schema/model/packed_list.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "trace_schema/model/nearly_sorted.h"

namespace commreplay {
namespace {

struct Triple {
  std::array<int64_t, 3> cells = {};
  friend auto operator<=>(const Triple&, const Triple&) = default;
};

}  // namespace

template <>
struct Packing<Triple> {
  using Row = std::array<int64_t, 3>;
  static Row ToRow(const Triple& item) { return item.cells; }
  static Triple FromRow(const Row& row) { return {row}; }
};

namespace {

static_assert(std::ranges::random_access_range<const PackedList<Triple>>);

PackedList<Triple> Packed(const std::vector<Triple>& items) {
  PackedList<Triple> list;
  for (const Triple& item : items) list.push_back(item);
  return list;
}

// A time that rises unevenly, a counter, and a number of `bits` bits.
std::vector<Triple> Items(int count, int bits) {
  std::mt19937_64 random(bits);
  std::vector<Triple> items;
  int64_t time = -1000;
  for (int i = 0; i < count; ++i) {
    time += static_cast<int64_t>(random() % 5000);
    items.push_back({{time, i, bits == 0 ? 7 : static_cast<int64_t>(random() >> (64 - bits))}});
  }
  return items;
}

TEST(PackedList, GivesBackValuesOfEveryWidth) {
  for (int bits = 0; bits <= 64; ++bits) {
    const std::vector<Triple> items = Items(1100, bits);
    EXPECT_TRUE(std::ranges::equal(Packed(items), items)) << bits;
  }
}

TEST(PackedList, GivesBackTheLargestAndSmallestValues) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
  std::vector<Triple> items;
  for (int i = 0; i < 1100; ++i) {
    items.push_back({{i % 2 == 0 ? kLeast : kMost, i % 128 == 5 ? kLeast : kMost - 1100 + i,
                      kLeast + i * (kMost / 1100)}});
  }
  EXPECT_TRUE(std::ranges::equal(Packed(items), items));
}

TEST(PackedList, SetsAnItemWhetherItFitsItsBlockOrNot) {
  std::mt19937_64 random(1);
  for (const int bits : {0, 7, 33, 64}) {
    std::vector<Triple> items = Items(1100, bits);
    PackedList<Triple> list = Packed(items);
    for (int round = 0; round < 300; ++round) {
      const size_t index = random() % items.size();
      items[index].cells[round % 3] ^= static_cast<int64_t>(random() >> random() % 64);
      list.Set(index, items[index]);
    }
    EXPECT_TRUE(std::ranges::equal(list, items)) << bits;
  }
}

TEST(PackedList, UpdatesARangeAcrossBlocksAndItsUnpackedEnd) {
  std::vector<Triple> items = Items(1400, 7);
  PackedList<Triple> list = Packed(items);
  for (const auto& [first, end] : {std::pair(5, 5), {3, 9}, {100, 700}, {1000, 1400}, {0, 1400}}) {
    const auto change = [](size_t index, Triple& item) { item.cells[2] -= index * index; };
    list.Update(first, end, change);
    for (int index = first; index < end; ++index) change(index, items[index]);
    EXPECT_TRUE(std::ranges::equal(list, items)) << first;
  }
}

TEST(PackedList, AppendsShiftsErasesAndDrains) {
  PackedList<Triple> list;
  std::vector<Triple> items;
  for (const int count : {0, 3, 1000, 2500, 0, 130, 1000}) {
    const std::vector<Triple> more = Items(count, 9);
    list.Append(Packed(more));
    items.insert(items.end(), more.begin(), more.end());
  }
  list.Shift(Nanos(1'700'000'000'000'000'000));
  for (Triple& item : items) item.cells[0] += 1'700'000'000'000'000'000;
  const auto is_odd = [](const Triple& item) { return item.cells[2] % 2 == 1; };
  list.EraseIf(is_odd);
  std::erase_if(items, is_odd);
  std::vector<Triple> drained;
  list.Drain([&](const Triple& item) { drained.push_back(item); });
  EXPECT_TRUE(drained == items);
  EXPECT_TRUE(list.empty());
}

TEST(PackedList, SortsStablyInSeveralParts) {
  std::mt19937 random(1);
  for (const int run_length : {1, 5000, 20'000, 40'000}) {
    std::vector<Triple> items;
    for (int64_t i = 0, key = 0; i < 40'000; ++i) {
      key = i % run_length == 0 ? random() % 100 : key + (random() % 100 == 0);
      items.push_back({{key, i, 0}});
    }
    PackedList<Triple> list = Packed(items);
    SortNearlySorted(list, [](const Triple& item) { return item.cells[0]; });
    std::ranges::sort(items);
    EXPECT_TRUE(std::ranges::equal(list, items)) << run_length;
  }
}

}  // namespace
}  // namespace commreplay
