#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_LAUNCH_QUEUE_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_LAUNCH_QUEUE_H_

#include "trace_schema/link/graph/activity.h"
#include "trace_schema/link/graph/causes.h"

namespace commreplay {

// A stream holds only so many unfinished launches, and the next one blocks the host. Adds the host
// blocks that stand for this, where the queue was full and where another network would fill it.
// One block stands for a stretch of launches and takes all their blocked time, so their times of
// issue move.
void AddLaunchQueueBlocks(const Timeline& timeline, Activities& activities, Causes& causes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_LAUNCH_QUEUE_H_
