#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_EXCERPTS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_EXCERPTS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/workload.h"

// An excerpt of an NCCL log starts and stops at other calls on each rank. There a call's sequence
// number is NCCL's opCount, which can repeat or differ between members, so the calls must bear it
// out.

namespace commreplay {

// Where the first call of each member lies among the group's. Each member has calls.
absl::StatusOr<std::vector<int64_t>> AlignExcerpts(const Workload& workload,
                                                   const std::vector<MemberCalls>& members);

// False if one member's opCounts end before another's begin. Each member has calls.
bool OpCountsOverlap(const Workload& workload, const std::vector<MemberCalls>& members);

// Marks the sends and receives whose partners lie outside the excerpts, by rank and call.
absl::Status MarkMessagesOutsideExcerpts(const Workload& workload,
                                         std::vector<std::vector<bool>>& dropped);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_EXCERPTS_H_
