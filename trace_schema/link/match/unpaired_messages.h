#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_UNPAIRED_MESSAGES_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_UNPAIRED_MESSAGES_H_

#include <vector>

#include "trace_schema/link/match/call_lists.h"

namespace commreplay {

// The routes whose ends both have a trace.
std::vector<RouteOps> RecordedRoutes(const Workload& workload);

// Pairs the sends and receives of each route from the first on, and marks the calls of the rest in
// `dropped`, which is by rank and call. A batch goes whole, and so ends its other routes there too.
void MarkUnpairedMessages(std::vector<RouteOps> routes, std::vector<std::vector<bool>>& dropped);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_UNPAIRED_MESSAGES_H_
