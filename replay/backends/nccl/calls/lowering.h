#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOWERING_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOWERING_H_

#include <cstdint>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/backends/nccl/calls/substitution.h"
#include "replay/plan/rank_plan.h"
#include "trace_schema/model/note.h"

namespace commreplay {

struct CallSetting {
  Abilities abilities;
  GpuAddress arena{};
  // The one float32 that a barrier reduces. Each communicator has its own.
  GpuAddress barrier_buffer{};
  // Some member has an uneven all-to-all on the communicator. Another may see even shares in the
  // same call, and all must issue it alike.
  bool uneven_communicator = false;
};

// The ids of those on which this rank has an uneven all-to-all.
std::set<int32_t> UnevenCommunicators(const RankPlan& plan);

// The NCCL functions that carry out `call`, as one group.
absl::StatusOr<std::vector<NcclOp>> LowerCall(const PlannedCall& call,
                                              const PlannedCommunicator& communicator,
                                              const CallSetting& setting, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_LOWERING_H_
