#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TILING_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TILING_H_

#include <cstdint>
#include <optional>
#include <vector>

#include <map>
#include <span>
#include "trace_schema/model/workload.h"

namespace commreplay {

// The world divided into shifted copies of one set of ranks, as a device mesh divides it into the
// groups of one kind.
class Tiling {
 public:
  // `starts` gives, for each rank, the lowest rank of its tile.
  Tiling(std::span<const GlobalRank> starts, GlobalRank lowest)
      : starts_(starts), lowest_(lowest) {}

  // What must be added to each of the members to give the tile that holds `rank`.
  GlobalRank ShiftTo(GlobalRank rank) const { return starts_[rank.value()] - lowest_; }

 private:
  std::span<const GlobalRank> starts_;
  GlobalRank lowest_;
};

// Finds tilings of a workload's ranks, and keeps one list for all tiles of a shape. It outlives
// them, and the workload outlives it.
class Tilings {
 public:
  explicit Tilings(const Workload& workload) : workload_(workload) {}

  // Nothing if no such division has `members` as one of its tiles.
  std::optional<Tiling> Of(std::vector<GlobalRank> members);
  const std::optional<Tiling>& OfGroup(int32_t group);

 private:
  const Workload& workload_;
  // By the members' distances from the lowest. Empty where those tile nothing.
  std::map<std::vector<GlobalRank>, std::vector<GlobalRank>> starts_;
  std::map<int32_t, std::optional<Tiling>> of_group_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TILING_H_
