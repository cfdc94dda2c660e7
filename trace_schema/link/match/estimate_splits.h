#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_ESTIMATE_SPLITS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_ESTIMATE_SPLITS_H_

#include "trace_schema/model/workload.h"

namespace commreplay {

// Gives each all_to_all whose splits the trace lacks a matrix that keeps every member's input
// total, and the output totals too where all are known. `workload` has been trimmed.
Workload EstimateUnrecordedSplits(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_ESTIMATE_SPLITS_H_
