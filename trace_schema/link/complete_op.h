#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_COMPLETE_OP_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_COMPLETE_OP_H_

#include "absl/status/status.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/op.h"

namespace commreplay {

// Fills in what follows once the group is known, and refuses an operation that does not fit it.
// Only a receive keeps an unknown partner.
absl::Status CompleteOp(Op& op, int group_size, GroupRank own_rank, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_COMPLETE_OP_H_
