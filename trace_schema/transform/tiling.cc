#include "trace_schema/transform/tiling.h"

#include <algorithm>

namespace commreplay {

std::optional<Tiling> Tiling::Of(const std::vector<GlobalRank>& members, int32_t world_size) {
  const GlobalRank lowest = std::ranges::min(members);
  Tiling tiling;
  tiling.shifts_.resize(world_size);
  std::vector<bool> covered(world_size);
  for (int32_t base = 0; base < world_size; ++base) {
    if (covered[base]) continue;
    const GlobalRank shift = GlobalRank(base) - lowest;
    for (const GlobalRank member : members) {
      const int32_t rank = (member + shift).value();
      if (rank >= world_size || covered[rank]) return std::nullopt;
      covered[rank] = true;
      tiling.shifts_[rank] = shift;
    }
  }
  if (tiling.ShiftTo(lowest) != GlobalRank(0)) return std::nullopt;
  return tiling;
}

}  // namespace commreplay
