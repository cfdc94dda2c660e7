#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECKED_JOB_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECKED_JOB_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/match/matching.h"
#include "trace_schema/link/match/trim.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Makes the ranks that have a trace fit together: completes their calls, trims them to their common
// range, compares them and aligns their clocks. MatchCalls accepts the result. Unfinished calls are
// an error unless the files are taken to be cut short.
absl::StatusOr<Workload> Reconcile(Workload workload, const TrimOptions& options);

// Whether the calls of a reconciled workload match and cannot hang. It is an error if they are too
// many to tell.
absl::StatusOr<bool> CallsFitTogether(const Workload& workload);

// A workload that has every rank and every size, and cannot hang. Unless it is folded, it can be
// replayed.
struct CheckedJob {
  Workload workload;
  Matching matching;
  // Indices into Matching::matches, in an order in which they can start.
  std::vector<int32_t> order;
};

// `workload` has been reconciled.
absl::StatusOr<CheckedJob> CheckJob(Workload workload);

// The first thing to ask of a workload that is to run: that it has calls and all their sizes.
absl::Status CheckHasCallsAndSizes(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECKED_JOB_H_
