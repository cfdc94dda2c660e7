#include "trace_schema/link/lanes.h"

#include "absl/container/flat_hash_map.h"

namespace commreplay {

RankLanes AssignLanes(const Workload& workload, const Matching& matching, int32_t rank) {
  struct ChannelState {
    int32_t lane = kNoIndex;
    int32_t last_node = kNoIndex;
  };
  const Program& program = *workload.ranks[rank].program;
  RankLanes lanes{.fabrics = program.lanes};
  lanes.lane_of_node.reserve(program.nodes.size());
  lanes.previous_on_channel.reserve(program.calls.size());
  absl::flat_hash_map<int32_t, ChannelState> channels;
  for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
    const Node& node = program.nodes[index];
    lanes.lane_of_node.push_back(node.lane);
    if (!node.is_call()) continue;
    const int32_t channel = matching.MatchOf({rank, node.call}).channel;
    ChannelState& state = channels[channel];
    lanes.previous_on_channel.push_back(state.last_node);
    state.last_node = index;
    if (node.lane != kCommunicatorLane) continue;
    if (state.lane == kNoIndex) {
      state.lane = static_cast<int32_t>(lanes.fabrics.size());
      lanes.fabrics.push_back(workload.groups[matching.channels[channel].group].fabric);
    }
    lanes.lane_of_node.back() = state.lane;
  }
  return lanes;
}

}  // namespace commreplay
