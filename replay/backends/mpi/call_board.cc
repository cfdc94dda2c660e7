#include "replay/backends/mpi/call_board.h"

#include <algorithm>

#include "fmt/core.h"

namespace commreplay {

CallBoard::CallBoard(const RankPlan& plan) : plan_(plan), lanes_(plan.lanes.size()) {
  for (int32_t index = 0; index < plan.nodes.size(); ++index) {
    const PlanNode& node = plan.nodes[index];
    if (node.action == PlanNode::Action::kCall) lanes_[node.lane].call_nodes.push_back(index);
  }
}

void CallBoard::BeginPass() {
  Reach(kNoIndex);
  for (Lane& lane : lanes_) lane.finished = 0;
  Beat();
}

int32_t CallBoard::OldestUnfinished(int32_t lane) const {
  const std::vector<int32_t>& nodes = lanes_[lane].call_nodes;
  const int32_t finished = lanes_[lane].finished;
  return finished < nodes.size() && nodes[finished] <= reached_ ? nodes[finished] : kNoIndex;
}

uint64_t CallBoard::Pulse() const {
  uint64_t pulse = (beats_ << 32) + reached_;
  for (const Lane& lane : lanes_) pulse += lane.finished;
  return pulse;
}

std::string CallBoard::DescribePosition() const {
  std::vector<int32_t> open;
  for (int32_t lane = 0; lane < lanes_.size(); ++lane) {
    if (const int32_t node = OldestUnfinished(lane); node != kNoIndex) open.push_back(node);
  }
  if (open.empty()) {
    const int32_t reached = reached_;
    const bool in_barrier = reached != kNoIndex && reached < plan_.nodes.size() &&
                            plan_.nodes[reached].action == PlanNode::Action::kBarrier;
    return in_barrier ? "the barrier between two calls" : "";
  }
  std::ranges::sort(open);
  constexpr size_t kMostListed = 3;
  std::string text;
  for (size_t i = 0; i < std::min(open.size(), kMostListed); ++i) {
    text += (i == 0 ? "" : ", and in ") + DescribeCall(plan_, plan_.nodes[open[i]].call);
  }
  if (open.size() > kMostListed) text += fmt::format(", and in {} more", open.size() - kMostListed);
  return text;
}

}  // namespace commreplay
