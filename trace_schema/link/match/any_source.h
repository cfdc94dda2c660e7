#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_ANY_SOURCE_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_ANY_SOURCE_H_

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Gives each receive from any rank a sender that has a message to spare. It is an error if none
// has, or if a send lacks its peer.
absl::StatusOr<Workload> SettleUnknownPeers(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_ANY_SOURCE_H_
