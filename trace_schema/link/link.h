#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_LINK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_LINK_H_

#include <vector>
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "trace_schema/link/match/matching.h"
#include "trace_schema/link/unlinked_rank.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/op.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// The job that `ranks` describe, untrimmed and unmatched. `notes` concern the job as a whole.
absl::StatusOr<Workload> Link(std::vector<UnlinkedRank> ranks, Notes notes);

// Fills in each operation's sides and root, and refuses those that do not fit their group.
absl::StatusOr<Workload> CompleteCalls(Workload workload);

// Fills in what follows once the group is known, and refuses an operation that does not fit it.
// Only a receive keeps an unknown partner.
absl::Status CompleteOp(Op& op, int group_size, GroupRank own_rank, Notes& notes);

// Moves the ranks' origins onto one clock, on the ground that the members of a call that needs
// them all end together. Ranks of one host share a clock, and move together.
Workload AlignClocks(Workload workload, const Matching& matching);

// Narrows the `work` of gloo's sends and receives to the time in which their data can have moved.
// The clocks are aligned.
Workload NarrowMessageTimes(Workload workload, const Matching& matching);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_LINK_H_
