#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_BUILD_PROGRAM_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_BUILD_PROGRAM_H_

#include "trace_schema/link/graph/unnamed_waits.h"
#include "trace_schema/model/program.h"
#include "trace_schema/model/rank_record.h"

// The two ways from a rank's record to its graph.

namespace commreplay {

// The part of the timeline that the program covers: the steps and any calls outside them, or
// all of a recording without steps. It starts at the rank's origin.
TimeSpan ProgramWindow(const RankRecord& record);

// The graph of a record with a timeline. Work between two edges becomes one gap. It uses up the
// timeline's `device_ops`.
Program BuildTimedProgram(RankRecord& record, UnnamedWaits& unnamed_waits);

// The graph of a record without a timeline: the order of its calls and waits, and no gaps.
Program BuildUntimedProgram(const RankRecord& record);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_BUILD_PROGRAM_H_
