#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_INFER_SPLITS_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_INFER_SPLITS_H_

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Gives the ranks of `whole` that `recorded` lacks the all-to-all shares that the recorded ranks
// show. It is an error if those are uneven and leave traffic between two absent ranks unknown.
absl::StatusOr<Workload> InferAllToAllSplits(Workload whole, const Workload& recorded);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_INFER_SPLITS_H_
