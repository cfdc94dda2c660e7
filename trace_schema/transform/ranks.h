#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RANKS_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RANKS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

// Each changes the ranks of a reconciled workload. docs/replaying.md says what is kept.

namespace commreplay {

// Keeps `ranks`, which rise and have traces, and numbers them from 0.
absl::StatusOr<Workload> SelectRanks(const Workload& workload,
                                     const std::vector<GlobalRank>& ranks);

// Changes the number of replicas along the job's mesh. Every rank has a trace.
absl::StatusOr<Workload> ResizeWorld(Workload workload, int32_t world_size);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RANKS_H_
