#include "replay/experiment/trials/library_use.h"

#include "replay/backends/registry/registry.h"
#include "replay/engine/run_options.h"

namespace commreplay {

FabricAssignment ExpectFabrics(const JobPlan& plan, BackendChoice choice, bool has_gpu) {
  JobNeeds needs = {.for_gpus = has_gpu ? &TypeOf(BackendChoice::kNccl) : nullptr};
  for (const RankPlan& rank : plan.ranks) {
    for (const PlannedCommunicator& group : rank.communicators) {
      (group.fabric == Fabric::kDevice ? needs.uses_devices : needs.uses_hosts) = true;
    }
  }
  const BackendAssignment assignment = AssignBackends(choice, needs);
  return {assignment.device->traits().on_gpus() ? assignment.FabricsOf(*assignment.device)
                                                : std::vector<Fabric>(),
          assignment.FabricsOf(TypeOf(BackendChoice::kMpi))};
}

std::set<Kind> KindsGivenToNccl(const JobPlan& plan, const FabricAssignment& fabrics) {
  std::set<Kind> kinds;
  const auto add = [&](const PlannedCall& call, const PlannedCommunicator& group) {
    for (const PlannedOp& planned : call.ops) {
      if (const std::optional<Kind> kind =
              TypeOf(BackendChoice::kNccl).LoweredKind(planned.op, group))
        kinds.insert(*kind);
    }
  };
  for (const RankPlan& rank : plan.ranks) ForEachSharedCall(rank, fabrics.nccl, add);
  return kinds;
}

}  // namespace commreplay
