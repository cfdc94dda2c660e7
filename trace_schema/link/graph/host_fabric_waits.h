#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_HOST_FABRIC_WAITS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_HOST_FABRIC_WAITS_H_

#include <optional>

#include "trace_schema/link/graph/host_events.h"

namespace commreplay {

// Where the host waits for a call on gloo or MPI, if it does.
std::optional<HostEvent> HostWaitFor(const RecordedCall& call, Nanos issued);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_HOST_FABRIC_WAITS_H_
