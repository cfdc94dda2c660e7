#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_DEADLOCK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_DEADLOCK_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/match/matching.h"

namespace commreplay {

// The matches in an order in which they can start, and near to the recorded one. Where there is
// none, the error names the ranks and calls that wait for each other.
absl::StatusOr<std::vector<int32_t>> OrderWithoutDeadlock(const Workload& workload,
                                                          const Matching& matching);

// For each match, its place in such an order.
std::vector<int32_t> PlacesInOrder(const std::vector<int32_t>& order);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_DEADLOCK_H_
