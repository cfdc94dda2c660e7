#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_CHECKS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_CHECKS_H_

#include <cstdint>
#include <span>
#include <vector>
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/link/match/matching.h"
#include "trace_schema/model/workload.h"

// The checks that find a hang before the launch.

namespace commreplay {

// Compares the kinds, dtypes, sizes, roots, reduce ops and splits of one collective's members.
absl::Status CheckCollective(const Workload& workload, std::span<const CallRef> members);

// Compares the dtype and size of a send and its receive.
absl::Status CheckMessage(const Workload& workload, OpRef send, OpRef receive);

// A job with unfinished calls hung, or was still running when it was dumped. That is an error,
// which follows the waits to the ranks that cause them. With `salvage` those calls are left out
// instead, with a warning, if any others remain.
absl::StatusOr<Workload> KeepFinishedCalls(Workload workload, bool salvage);

// The matches in an order in which they can start, and near to the recorded one. Where there is
// none, the error names the ranks and calls that wait for each other.
absl::StatusOr<std::vector<int32_t>> OrderWithoutDeadlock(const Workload& workload,
                                                          const Matching& matching);

// For each match, its place in such an order.
std::vector<int32_t> PlacesInOrder(const std::vector<int32_t>& order);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_CHECKS_H_
