#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_INFER_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_INFER_H_

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Gives each absent rank of a reconciled workload the calls and gaps of a recorded rank that has
// the same role. Where there is none, the error names the ranks to record.
absl::StatusOr<Workload> InferAbsentRanks(Workload workload);

// The same for just `absent`, which rise. The other ranks without a trace stay so.
absl::StatusOr<Workload> InferRanks(Workload workload, const std::vector<GlobalRank>& absent);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_INFER_H_
