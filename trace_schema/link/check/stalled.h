#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_STALLED_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_STALLED_H_

#include "absl/status/status.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Whether a flight recorder saw any call still waiting.
bool HasUnfinishedCalls(const Workload& workload);

// An error if unfinished calls wait for ranks that never arrived. It names those that wait for
// nobody themselves. Calls that were merely in flight when the dumps were taken are no stall.
absl::Status CheckNotStalled(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_STALLED_H_
