#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SIZES_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SIZES_H_

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

// Each changes the sizes of a reconciled workload's calls. A changed call loses its recorded time,
// which was that of another call.

namespace commreplay {

// Multiplies every share, to the nearest element. A share that held data keeps at least one.
absl::StatusOr<Workload> ScaleBytes(Workload workload, double factor);

// Gives all shares of each all_to_all the mean of its recorded members' shares.
absl::StatusOr<Workload> EvenOutAllToAlls(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_SIZES_H_
