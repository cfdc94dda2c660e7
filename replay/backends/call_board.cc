#include "replay/backends/call_board.h"

#include <algorithm>

#include "fmt/format.h"

namespace commreplay {

CallBoard::CallBoard(const RankPlan& plan) : plan_(plan), lanes_(plan.lanes.size()) {
  for (int32_t index = 0; index < plan.nodes.size(); ++index) {
    const PlanNode& node = plan.nodes[index];
    if (node.action == PlanNode::Action::kCall) lanes_[node.lane].call_nodes.push_back(index);
  }
}

void CallBoard::BeginIteration() {
  Reach(kNoIndex);
  for (Lane& lane : lanes_) lane.finished = 0;
  Beat();
}

std::span<const int32_t> CallBoard::Unfinished(int32_t lane) const {
  const std::span<const int32_t> rest =
      std::span(lanes_[lane].call_nodes).subspan(lanes_[lane].finished);
  return {rest.begin(), std::ranges::upper_bound(rest, reached_.load())};
}

uint64_t CallBoard::Pulse() const {
  uint64_t pulse = (beats_ << 32) + reached_;
  for (const Lane& lane : lanes_) pulse += lane.finished;
  return pulse;
}

std::string CallBoard::DescribePosition() const {
  std::vector<int32_t> open;
  for (int32_t lane = 0; lane < lanes_.size(); ++lane) {
    if (const auto nodes = Unfinished(lane); !nodes.empty()) open.push_back(nodes.front());
  }
  const int32_t reached = reached_;
  const PlanNode* current =
      reached != kNoIndex && reached < plan_.nodes.size() ? &plan_.nodes[reached] : nullptr;
  if (open.empty()) {
    const bool in_barrier = current != nullptr && current->action == PlanNode::Action::kBarrier;
    return in_barrier ? "the barrier between two calls" : "";
  }
  std::ranges::sort(open);
  if (issuing_ && current != nullptr && open.front() != reached) {
    // The host cannot look while it is held, so the oldest call may have finished since.
    const bool is_call = current->action == PlanNode::Action::kCall;
    return fmt::format("the issuing of {}, and has not seen the end of {}",
                       is_call ? DescribeCall(plan_, current->call) : "a delay",
                       DescribeCall(plan_, plan_.nodes[open.front()].call));
  }
  constexpr size_t kMostListed = 3;
  std::string text;
  for (size_t i = 0; i < std::min(open.size(), kMostListed); ++i) {
    text += (i == 0 ? "" : ", and in ") + DescribeCall(plan_, plan_.nodes[open[i]].call);
  }
  if (open.size() > kMostListed) text += fmt::format(", and in {} more", open.size() - kMostListed);
  return text;
}

}  // namespace commreplay
