#include "trace_schema/transform/tiling.h"

#include <algorithm>
#include <utility>

namespace commreplay {
namespace {

std::vector<GlobalRank> StartsOfTiles(const std::vector<GlobalRank>& shape, int32_t world_size) {
  constexpr GlobalRank kUncovered(-1);
  std::vector<GlobalRank> starts(world_size, kUncovered);
  for (int32_t start = 0; start < world_size; ++start) {
    if (starts[start] != kUncovered) continue;
    for (const GlobalRank distance : shape) {
      const int32_t rank = start + distance.value();
      if (rank >= world_size || starts[rank] != kUncovered) return {};
      starts[rank] = GlobalRank(start);
    }
  }
  return starts;
}

}  // namespace

std::optional<Tiling> Tilings::Of(std::vector<GlobalRank> members) {
  std::ranges::sort(members);
  const GlobalRank lowest = members.front();
  for (GlobalRank& member : members) member = member - lowest;
  const auto [known, is_new] = starts_.try_emplace(std::move(members));
  std::vector<GlobalRank>& starts = known->second;
  if (is_new) starts = StartsOfTiles(known->first, workload_.world_size);
  if (starts.empty() || starts[lowest.value()] != lowest) return std::nullopt;
  return Tiling(starts, lowest);
}

const std::optional<Tiling>& Tilings::OfGroup(int32_t group) {
  const auto [known, is_new] = of_group_.try_emplace(group);
  if (is_new) known->second = Of(workload_.groups[group].members);
  return known->second;
}

}  // namespace commreplay
