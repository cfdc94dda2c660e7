#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TILING_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TILING_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "trace_schema/model/units.h"

namespace commreplay {

// The world divided into shifted copies of one set of ranks, as a device mesh divides it into the
// groups of one kind.
class Tiling {
 public:
  // Nothing if no such division has `members` as one of its tiles.
  static std::optional<Tiling> Of(const std::vector<GlobalRank>& members, int32_t world_size);

  // What must be added to each of the members to give the tile that holds `rank`.
  GlobalRank ShiftTo(GlobalRank rank) const { return shifts_[rank.value()]; }

 private:
  std::vector<GlobalRank> shifts_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_TILING_H_
