#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_NEARLY_SORTED_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_NEARLY_SORTED_H_

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <utility>
#include <vector>

#include "trace_schema/model/packed_list.h"

namespace commreplay {

// A stable sort by key(item). A profiler writes a few long runs that are each in order, one for
// each thread or stream, and this takes time by their number.
template <typename Items, typename Key>
void SortNearlySorted(Items& items, Key key) {
  // Below this mean length, merging runs is slower than sorting afresh.
  constexpr size_t kShortestRuns = 16;
  const auto less = [&](const auto& a, const auto& b) { return key(a) < key(b); };
  std::vector<std::ranges::iterator_t<Items>> bounds = {items.begin()};
  while (bounds.back() != items.end()) {
    if (bounds.size() > 1 + items.size() / kShortestRuns) {
      return std::stable_sort(items.begin(), items.end(), less);
    }
    bounds.push_back(std::is_sorted_until(bounds.back(), items.end(), less));
  }
  const size_t runs = bounds.size() - 1;
  for (size_t width = 1; width < runs; width *= 2) {
    for (size_t run = 0; run + width < runs; run += 2 * width) {
      // Only the part where the two overlap has to move.
      const auto middle = bounds[run + width];
      const auto first = std::upper_bound(bounds[run], middle, *middle, less);
      const auto last =
          std::lower_bound(middle, bounds[std::min(run + 2 * width, runs)], middle[-1], less);
      std::inplace_merge(first, middle, last, less);
    }
  }
}

// Merges lists that are each sorted by key(item). Of equal items, an earlier list's come first.
template <typename Item, typename Key>
PackedList<Item> MergeSorted(std::vector<PackedList<Item>> lists, Key key) {
  if (lists.size() == 1) return std::move(lists.front());
  struct Head {
    Item item;
    size_t list;
    size_t next;
  };
  const auto later = [&](const Head& a, const Head& b) {
    return std::pair(key(b.item), b.list) < std::pair(key(a.item), a.list);
  };
  std::vector<Head> heads;
  for (size_t list = 0; list < lists.size(); ++list) {
    if (!lists[list].empty()) heads.push_back({lists[list].Take(0), list, 1});
  }
  // Rising, and few.
  std::ranges::sort(heads, [&](const Head& a, const Head& b) { return later(b, a); });
  PackedList<Item> merged;
  while (!heads.empty()) {
    Head& first = heads.front();
    merged.push_back(first.item);
    if (first.next == lists[first.list].size()) {
      heads.erase(heads.begin());
      continue;
    }
    first.item = lists[first.list].Take(first.next++);
    for (size_t i = 1; i < heads.size() && later(heads[i - 1], heads[i]); ++i) {
      std::swap(heads[i - 1], heads[i]);
    }
  }
  return merged;
}

// The same sort, which has only a small part of the items unpacked at any time.
template <typename Item, typename Key>
void SortNearlySorted(PackedList<Item>& items, Key key) {
  if (std::ranges::is_sorted(items, {}, key)) return;
  constexpr size_t kMostParts = 32;
  const size_t part_size = std::max<size_t>(items.size() / kMostParts + 1, size_t{1} << 14);
  std::vector<PackedList<Item>> runs;
  std::vector<Item> part;
  for (size_t index = 0; index < items.size(); part.clear()) {
    while (index < items.size() && part.size() < part_size) part.push_back(items.Take(index++));
    SortNearlySorted(part, key);
    if (runs.empty() || key(part.front()) < key(runs.back().back())) runs.emplace_back();
    for (const Item& item : part) runs.back().push_back(item);
  }
  items = MergeSorted(std::move(runs), key);
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_NEARLY_SORTED_H_
