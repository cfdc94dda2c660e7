#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_NEARLY_SORTED_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_NEARLY_SORTED_H_

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <vector>

namespace commreplay::pytorch {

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

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_NEARLY_SORTED_H_
