#include "replay/engine/planned_delays.h"

#include <algorithm>
#include <vector>

namespace commreplay {

PlannedDelays MeasurePlannedDelays(const RankPlan& plan) {
  // Each holds the figures at the end of a node, with `longest_quiet` counted from the last call.
  const PlannedDelays at_start{plan.start_offset, plan.start_offset};
  std::vector<PlannedDelays> lanes(plan.lanes.size(), at_start);
  std::vector<PlannedDelays> nodes;
  nodes.reserve(plan.nodes.size());
  PlannedDelays most = at_start;
  const auto raise = [](PlannedDelays& figures, const PlannedDelays& other) {
    figures.whole_pass = std::max(figures.whole_pass, other.whole_pass);
    figures.longest_quiet = std::max(figures.longest_quiet, other.longest_quiet);
  };
  for (const PlanNode& node : plan.nodes) {
    PlannedDelays& figures = lanes[node.lane];
    // Handing a node over shows progress, so the host's quiet ends there.
    figures.whole_pass = std::max(figures.whole_pass, lanes[kHostLane].whole_pass);
    for (const int32_t earlier : node.after) raise(figures, nodes[earlier]);
    if (node.lane != kHostLane) lanes[kHostLane].longest_quiet = Nanos(0);
    Nanos delay = node.duration;
    if (node.action == PlanNode::Action::kUntil) {
      delay = std::max(Nanos(0), node.duration - figures.whole_pass);
    }
    figures.whole_pass += delay;
    figures.longest_quiet += delay;
    raise(most, figures);
    if (node.action == PlanNode::Action::kCall) figures.longest_quiet = Nanos(0);
    nodes.push_back(figures);
  }
  return most;
}

}  // namespace commreplay
