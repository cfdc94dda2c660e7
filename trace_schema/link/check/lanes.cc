#include "trace_schema/link/check/lanes.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace commreplay {
namespace {

// Whether the calls of two ranks with one program divide among their communicators in the same way.
bool HaveSameLanes(const Workload& workload, const Matching& matching, int32_t one, int32_t other) {
  const auto fabric = [&](int32_t communicator) {
    return workload.groups[matching.communicators[communicator].group].fabric;
  };
  absl::flat_hash_map<int32_t, int32_t> counterparts;
  absl::flat_hash_set<int32_t> taken;
  for (int32_t call = 0; call < std::ssize(workload.ranks[one].calls()); ++call) {
    const int32_t own = matching.MatchOf({one, call}).communicator;
    const int32_t others = matching.MatchOf({other, call}).communicator;
    const auto [counterpart, is_new] = counterparts.try_emplace(own, others);
    if (is_new ? !taken.insert(others).second || fabric(own) != fabric(others)
               : counterpart->second != others) {
      return false;
    }
  }
  return true;
}

}  // namespace

RankLanes AssignLanes(const Workload& workload, const Matching& matching, int32_t rank) {
  struct CommunicatorState {
    int32_t lane = kNoIndex;
    int32_t last_node = kNoIndex;
  };
  const Program& program = *workload.ranks[rank].program;
  RankLanes lanes{.fabrics = program.lanes};
  lanes.lane_of_node.reserve(program.nodes.size());
  lanes.previous_on_communicator.reserve(program.calls.size());
  absl::flat_hash_map<int32_t, CommunicatorState> communicators;
  for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
    const Node& node = program.nodes[index];
    lanes.lane_of_node.push_back(node.lane);
    if (!node.is_call()) continue;
    const int32_t communicator = matching.MatchOf({rank, node.call}).communicator;
    CommunicatorState& state = communicators[communicator];
    lanes.previous_on_communicator.push_back(state.last_node);
    state.last_node = index;
    if (node.lane != kCommunicatorLane) continue;
    if (state.lane == kNoIndex) {
      state.lane = static_cast<int32_t>(lanes.fabrics.size());
      lanes.fabrics.push_back(workload.groups[matching.communicators[communicator].group].fabric);
    }
    lanes.lane_of_node.back() = state.lane;
  }
  return lanes;
}

std::vector<int32_t> FindTwins(const Workload& workload, const Matching& matching) {
  std::vector<int32_t> twins;
  absl::flat_hash_map<const Program*, int32_t> latest;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    int32_t& twin = latest.try_emplace(workload.ranks[rank].program.get(), rank).first->second;
    if (twin != rank && !HaveSameLanes(workload, matching, twin, rank)) twin = rank;
    twins.push_back(twin);
  }
  return twins;
}

}  // namespace commreplay
