#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_LIBRARY_USE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_LIBRARY_USE_H_

#include <algorithm>
#include <set>
#include <vector>

#include "replay/backends/registry/registry.h"
#include "replay/engine/run_options.h"
#include "replay/plan/planner.h"

// What a job will ask of its libraries, as far as its plan tells without a launch.

namespace commreplay {

struct FabricAssignment {
  std::vector<Fabric> nccl;
  std::vector<Fabric> mpi;
};
FabricAssignment ExpectFabrics(const JobPlan& plan, BackendChoice choice, bool has_gpu);

// Calls `visit` for each call of `rank` in a group of two or more on one of the `fabrics`.
template <typename Visit>
void ForEachSharedCall(const RankPlan& rank, const std::vector<Fabric>& fabrics, Visit visit) {
  for (const PlannedCall& call : rank.calls) {
    const PlannedCommunicator& group = rank.communicators[call.communicator];
    if (group.size() > 1 && std::ranges::count(fabrics, group.fabric) > 0) visit(call, group);
  }
}

std::set<Kind> KindsGivenToNccl(const JobPlan& plan, const FabricAssignment& fabrics);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_LIBRARY_USE_H_
