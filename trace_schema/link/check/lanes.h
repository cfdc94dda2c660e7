#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_LANES_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_LANES_H_

#include <cstdint>
#include <vector>

#include "trace_schema/link/match/matching.h"

namespace commreplay {

// A rank's lanes, with one added for each communicator whose calls have no recorded stream.
struct RankLanes {
  std::vector<Fabric> fabrics;
  std::vector<int32_t> lane_of_node;
  // For each call, the node of the rank's previous call on the same communicator, or kNoIndex. On
  // devices that call must finish first; on hosts it must only have started.
  std::vector<int32_t> previous_on_communicator;
};

// `rank` is an index into Workload::ranks.
RankLanes AssignLanes(const Workload& workload, const Matching& matching, int32_t rank);

// For each rank, itself or an earlier one with the same program and the same lanes. What follows
// from those two need be worked out only once, which matters in a large job of few roles.
std::vector<int32_t> FindTwins(const Workload& workload, const Matching& matching);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_LANES_H_
