#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_ALIGN_CLOCKS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_ALIGN_CLOCKS_H_

#include "trace_schema/link/match/matching.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Moves the ranks' origins onto one clock, on the ground that the members of a call that needs
// them all end together. Ranks of one host share a clock, and move together.
Workload AlignClocks(Workload workload, const Matching& matching);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_ALIGN_CLOCKS_H_
