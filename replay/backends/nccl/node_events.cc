#include "replay/backends/nccl/node_events.h"

#include <set>
#include <utility>

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

struct NodeUses {
  bool start_time = false;
  bool end_time = false;
  // Another node waits for it, or the watchdog asks about it.
  bool awaited = false;
  int32_t previous_call_node = kNoIndex;
};

void FindUsesOfCalls(const RankPlan& plan, const EventNeeds& needs, std::vector<NodeUses>& uses) {
  std::vector<int32_t> latest_call_nodes(plan.communicators.size(), kNoIndex);
  for (int32_t index = 0; index < std::ssize(plan.nodes); ++index) {
    const PlanNode& node = plan.nodes[index];
    if (node.action != PlanNode::Action::kCall) continue;
    uses[index].awaited = true;
    const int32_t previous =
        std::exchange(latest_call_nodes[plan.calls[node.call].communicator], index);
    if (!needs.timed_calls[node.call]) continue;
    uses[index].start_time = uses[index].end_time = true;
    if (previous != kNoIndex && plan.nodes[previous].lane != node.lane) {
      uses[index].previous_call_node = previous;
    }
  }
}

std::vector<NodeUses> FindUses(const RankPlan& plan, const EventNeeds& needs) {
  std::vector<NodeUses> uses(plan.nodes.size());
  FindUsesOfCalls(plan, needs, uses);
  std::set<std::pair<int32_t, int32_t>> ended_lane_steps;
  for (size_t index = plan.nodes.size(); index-- > 0;) {
    const PlanNode& node = plan.nodes[index];
    if (ended_lane_steps.emplace(node.lane, node.step).second) uses[index].end_time = true;
    for (const int32_t earlier : node.after) {
      uses[earlier].awaited = true;
      if (node.lane == kHostLane && !needs.in_graph) uses[earlier].end_time = true;
    }
  }
  std::set<int32_t> started_steps = {kNoIndex};
  for (size_t index = 0; needs.in_graph && index < plan.nodes.size(); ++index) {
    if (!started_steps.insert(plan.nodes[index].step).second) continue;
    uses[index].start_time = uses[index].end_time = true;
  }
  return uses;
}

absl::StatusOr<NodeEvents> CreateEvents(Gpu& gpu, const NodeUses& uses, bool in_graph) {
  NodeEvents events{.end_is_timed = uses.end_time, .previous_call_node = uses.previous_call_node};
  if (uses.start_time) {
    CR_ASSIGN_OR_RETURN(events.start, gpu.CreateEvent(EventUse::kTiming));
  }
  if (uses.end_time) {
    CR_ASSIGN_OR_RETURN(events.end, gpu.CreateEvent(EventUse::kTiming));
  }
  if (uses.awaited && (in_graph || !events.end)) {
    CR_ASSIGN_OR_RETURN(events.edge, gpu.CreateEvent(EventUse::kOrdering));
  }
  if (!in_graph) events.end = events.edge = events.end ? events.end : events.edge;
  return events;
}

}  // namespace

absl::StatusOr<std::vector<NodeEvents>> CreateNodeEvents(Gpu& gpu, const RankPlan& plan,
                                                         const EventNeeds& needs) {
  const std::vector<NodeUses> uses = FindUses(plan, needs);
  std::vector<NodeEvents> all(plan.nodes.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const PlanNode& node = plan.nodes[index];
    const bool on_stream = node.lane == kHostLane
                               ? needs.in_graph && node.action != PlanNode::Action::kBarrier
                               : IsAmong(plan.lanes[node.lane], needs.fabrics);
    if (!on_stream) continue;
    CR_ASSIGN_OR_RETURN(all[index], CreateEvents(gpu, uses[index], needs.in_graph));
  }
  return all;
}

}  // namespace commreplay
