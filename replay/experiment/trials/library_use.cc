#include "replay/experiment/trials/library_use.h"

#include "replay/engine/rank_settings.h"

namespace commreplay {

FabricAssignment ExpectFabrics(const JobPlan& plan, BackendChoice choice, bool has_gpu) {
  JobNeeds needs = {.has_gpu = has_gpu};
  for (const RankPlan& rank : plan.ranks) {
    for (const PlannedCommunicator& group : rank.communicators) {
      (group.fabric == Fabric::kDevice ? needs.uses_devices : needs.uses_hosts) = true;
    }
  }
  return AssignFabrics(choice, needs);
}

std::set<Kind> KindsGivenToNccl(const JobPlan& plan, const FabricAssignment& fabrics) {
  std::set<Kind> kinds;
  const auto add = [&](const PlannedCall& call, const PlannedCommunicator& /*group*/) {
    for (const PlannedOp& planned : call.ops) {
      if (const std::optional<Kind> kind = KindGivenToNccl(planned.op)) kinds.insert(*kind);
    }
  };
  for (const RankPlan& rank : plan.ranks) ForEachSharedCall(rank, fabrics.nccl, add);
  return kinds;
}

}  // namespace commreplay
