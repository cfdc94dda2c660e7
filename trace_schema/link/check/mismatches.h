#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_MISMATCHES_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_MISMATCHES_H_

#include <span>

#include "absl/status/status.h"
#include "trace_schema/link/match/call_lists.h"

namespace commreplay {

// Compares the kinds, dtypes, sizes, roots, reduce ops and splits of one collective's members.
absl::Status CheckCollective(const Workload& workload, std::span<const CallRef> members);

// Compares the dtype and size of a send and its receive.
absl::Status CheckMessage(const Workload& workload, OpRef send, OpRef receive);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_MISMATCHES_H_
