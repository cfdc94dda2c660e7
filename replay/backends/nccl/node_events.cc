#include "replay/backends/nccl/node_events.h"

#include <set>
#include <utility>

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// What each node's end is needed for, if anything.
std::vector<std::optional<EventUse>> UsesOfEnds(const RankPlan& plan) {
  std::vector<std::optional<EventUse>> uses(plan.nodes.size());
  std::set<std::pair<int32_t, int32_t>> ended_lane_steps;
  for (size_t index = plan.nodes.size(); index-- > 0;) {
    const PlanNode& node = plan.nodes[index];
    const bool ends_step = ended_lane_steps.emplace(node.lane, node.step).second;
    if (ends_step || node.action == PlanNode::Action::kCall) uses[index] = EventUse::kTiming;
    for (const int32_t earlier : node.after) {
      uses[earlier] =
          node.lane == kHostLane ? EventUse::kTiming : uses[earlier].value_or(EventUse::kOrdering);
    }
  }
  return uses;
}

}  // namespace

absl::StatusOr<std::vector<NodeEvents>> CreateNodeEvents(Gpu& gpu, const RankPlan& plan,
                                                         std::span<const Fabric> fabrics) {
  const std::vector<std::optional<EventUse>> uses = UsesOfEnds(plan);
  std::vector<NodeEvents> all(plan.nodes.size());
  std::vector<int32_t> latest_call_nodes(plan.communicators.size(), kNoIndex);
  for (int32_t index = 0; index < std::ssize(plan.nodes); ++index) {
    const PlanNode& node = plan.nodes[index];
    if (!uses[index] || node.lane == kHostLane) continue;
    if (!IsAmong(plan.lanes[node.lane], fabrics)) continue;
    NodeEvents& events = all[index];
    CR_ASSIGN_OR_RETURN(events.end, gpu.CreateEvent(*uses[index]));
    events.end_is_timed = uses[index] == EventUse::kTiming;
    if (node.action != PlanNode::Action::kCall) continue;
    CR_ASSIGN_OR_RETURN(events.start, gpu.CreateEvent(EventUse::kTiming));
    const int32_t previous =
        std::exchange(latest_call_nodes[plan.calls[node.call].communicator], index);
    if (previous != kNoIndex && plan.nodes[previous].lane != node.lane) {
      events.previous_call_node = previous;
    }
  }
  return all;
}

}  // namespace commreplay
