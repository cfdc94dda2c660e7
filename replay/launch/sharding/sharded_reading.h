#ifndef COMMREPLAY_REPLAY_LAUNCH_SHARDING_SHARDED_READING_H_
#define COMMREPLAY_REPLAY_LAUNCH_SHARDING_SHARDED_READING_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "replay/launch/rank_process.h"
#include "trace_schema/link/join/read_job.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// LoadWorkload, by all ranks of a launched job together. Each file is read once, by a rank that can
// see it, and each rank's graph is built by one rank. Rank 0 gets the workload and the others an
// empty one. All ranks get the same error.
absl::StatusOr<Workload> LoadWorkloadTogether(RankProcess& process,
                                              std::span<const std::string> paths,
                                              ReadOptions options);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_SHARDING_SHARDED_READING_H_
