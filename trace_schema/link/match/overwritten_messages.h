#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_OVERWRITTEN_MESSAGES_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_OVERWRITTEN_MESSAGES_H_

#include "trace_schema/model/workload.h"

namespace commreplay {

// Full ring buffers start at different messages, and messages have no number that both ends share.
// For such dumps this pairs the finished ones from the latest backwards, and drops the rest.
Workload DropOverwrittenMessages(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_OVERWRITTEN_MESSAGES_H_
