#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_TIMED_GRAPH_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_TIMED_GRAPH_H_

#include "trace_schema/model/program.h"
#include "trace_schema/model/rank_record.h"

namespace commreplay {

// The part of the timeline that the program covers: the steps that communicate and any calls
// outside them, or all of a recording without steps. It starts at the rank's origin.
TimeSpan ProgramWindow(const RankRecord& record);

// The graph of a record with a timeline. Work between two edges becomes one gap.
Program BuildTimedProgram(const RankRecord& record);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_TIMED_GRAPH_H_
