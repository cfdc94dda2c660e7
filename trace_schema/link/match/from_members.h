#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_FROM_MEMBERS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_FROM_MEMBERS_H_

#include "trace_schema/model/workload.h"

namespace commreplay {

// Gives a collective what only the traces of its other members show: the root of a gather or
// scatter, a size that only the root recorded, and the shares of an uneven all_gather or
// reduce_scatter. Afterwards only an all_to_all has `splits_unrecorded`. `workload` is untrimmed.
Workload CompleteFromMembers(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_FROM_MEMBERS_H_
