#include "replay/plan/compute_overlap.h"

#include <algorithm>
#include <vector>

namespace commreplay {
namespace {

// By lane, a node of that lane, or kNoIndex.
using NodeOfEachLane = std::vector<int32_t>;

void IncludeFinished(const NodeOfEachLane& more, NodeOfEachLane& finished) {
  std::ranges::transform(finished, more, finished.begin(), std::ranges::max);
}

bool RankOverlaps(const RankPlan& plan) {
  const NodeOfEachLane none(plan.lanes.size(), kNoIndex);
  // For each node, and for the latest of each lane: the last nodes that have finished when it has.
  std::vector<NodeOfEachLane> of_node;
  std::vector<NodeOfEachLane> of_lane(plan.lanes.size(), none);
  NodeOfEachLane last_call = none;
  NodeOfEachLane last_gap = none;
  for (int32_t index = 0; index < std::ssize(plan.nodes); ++index) {
    const PlanNode& node = plan.nodes[index];
    NodeOfEachLane& finished = of_lane[node.lane];
    IncludeFinished(of_lane[kHostLane], finished);
    for (const int32_t earlier : node.after) IncludeFinished(of_node[earlier], finished);
    finished[node.lane] = index;
    of_node.push_back(finished);

    const bool is_call = node.action == PlanNode::Action::kCall;
    const bool is_gap = node.action == PlanNode::Action::kDelay && node.duration > Nanos(0);
    if (plan.lanes[node.lane] != Fabric::kDevice || !(is_call || is_gap)) continue;
    if (is_call && plan.communicators[plan.calls[node.call].communicator].size() == 1) continue;
    if (!std::ranges::equal(is_call ? last_gap : last_call, finished, std::less_equal()))
      return true;
    (is_call ? last_call : last_gap)[node.lane] = index;
  }
  return false;
}

}  // namespace

bool CallsOverlapCompute(const JobPlan& plan) {
  return std::ranges::any_of(plan.ranks, RankOverlaps);
}

}  // namespace commreplay
