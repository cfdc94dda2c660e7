#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_LINK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_LINK_H_

#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/unlinked_rank.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// The job that `ranks` describe, untrimmed and unmatched. `notes` concern the job as a whole.
absl::StatusOr<Workload> Link(std::vector<UnlinkedRank> ranks, Notes notes);

// Fills in each operation's sides and root, and refuses those that do not fit their group.
absl::StatusOr<Workload> CompleteCalls(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_LINK_H_
