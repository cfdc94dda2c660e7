#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RESIZE_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RESIZE_H_

#include <cstdint>
#include <string>
#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

// The transforms that change a job's ranks or sizes.

namespace commreplay {

// Each changes the ranks of a reconciled workload. docs/replaying.md says what is kept.

// Keeps `ranks`, which rise and have traces, and numbers them from 0.
absl::StatusOr<Workload> SelectRanks(const Workload& workload,
                                     const std::vector<GlobalRank>& ranks);

// Changes the size of some of `dimensions`, as GroupsCalled takes them, or without any that of a
// data-parallel one. Every rank has a trace.
absl::StatusOr<Workload> ResizeWorld(Workload workload, int32_t world_size,
                                     const std::vector<std::string>& dimensions);

// Each changes the sizes of a reconciled workload's calls. A changed call loses its recorded time,
// which was that of another call.

// Multiplies every share, to the nearest element. A share that held data keeps at least one.
absl::StatusOr<Workload> ScaleBytes(Workload workload, double factor);

// Gives all shares of each all_to_all the mean of its recorded members' shares.
absl::StatusOr<Workload> EvenOutAllToAlls(Workload workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_RESIZE_H_
