#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_UNTIMED_GRAPH_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_UNTIMED_GRAPH_H_

#include "trace_schema/model/program.h"
#include "trace_schema/model/rank_record.h"

namespace commreplay {

// The graph of a record without a timeline: the order of its calls and waits, and no gaps.
Program BuildUntimedProgram(const RankRecord& record);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_UNTIMED_GRAPH_H_
