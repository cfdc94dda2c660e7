#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_RECONCILE_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_RECONCILE_H_

#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/workload.h"

// What Reconcile does besides trimming, so that the ranks' calls can be matched.

namespace commreplay {

// Gives each receive from any rank a sender that has a message to spare. It is an error if none
// has, or if a send lacks its peer.
absl::StatusOr<Workload> SettleUnknownPeers(Workload workload);

// Where a profile gives one type for a whole batch, a message takes that of its other end.
Workload SettleBatchTypes(Workload workload);

// Gives each all_to_all whose splits the trace lacks a matrix that keeps every member's input
// total, and the output totals too where all are known. `workload` has been trimmed.
Workload EstimateUnrecordedSplits(Workload workload);

// False if sequence numbers show that the ranks give one step different numbers.
bool StepNumbersAgree(const Workload& workload);

// Where some calls can be matched only by their order, keeps the steps that all ranks recorded.
Workload TrimToCommonSteps(Workload workload);

// The routes whose ends both have a trace.
std::vector<RouteOps> RecordedRoutes(const Workload& workload);

// Pairs the sends and receives of each route from the first on, and marks the calls of the rest in
// `dropped`, which is by rank and call. A batch goes whole, and so ends its other routes there too.
void MarkUnpairedMessages(std::vector<RouteOps> routes, std::vector<std::vector<bool>>& dropped);

// Full ring buffers start at different messages, and messages have no number that both ends share.
// For such dumps this pairs the finished ones from the latest backwards, and drops the rest.
Workload DropOverwrittenMessages(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_RECONCILE_H_
