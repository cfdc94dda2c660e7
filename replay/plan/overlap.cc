#include "replay/plan/overlap.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace commreplay {
namespace {

// For each lane, its last call node that is sure to have finished.
using VectorClock = absl::InlinedVector<int32_t, 8>;

void Merge(VectorClock& clock, const VectorClock& other) {
  std::ranges::transform(clock, other, clock.begin(), std::ranges::max);
}

std::vector<int32_t> ColourLanes(const Schedule& schedule, const VectorClock& last_calls,
                                 const std::vector<std::vector<bool>>& conflicts) {
  std::vector<int32_t> colours(schedule.lanes.size(), kNoIndex);
  for (size_t lane = 0; lane < colours.size(); ++lane) {
    if (last_calls[lane] == kNoIndex) continue;
    std::vector<bool> taken(colours.size());
    for (size_t other = 0; other < lane; ++other) {
      if (colours[other] == kNoIndex) continue;
      if (conflicts[lane][other] || schedule.lanes[lane] != schedule.lanes[other]) {
        taken[colours[other]] = true;
      }
    }
    colours[lane] = static_cast<int32_t>(std::ranges::find(taken, false) - taken.begin());
  }
  return colours;
}

}  // namespace

Overlap FindOverlap(const Schedule& schedule) {
  const size_t lane_count = schedule.lanes.size();
  VectorClock last_calls(lane_count, kNoIndex);
  std::vector<VectorClock> lane_clocks(lane_count, last_calls);
  absl::flat_hash_map<int32_t, VectorClock> awaited_clocks;
  for (const PlanNode& node : schedule.nodes) {
    for (const int32_t earlier : node.after) awaited_clocks[earlier];
  }
  std::vector<bool> overlaps(schedule.nodes.size());
  std::vector<std::vector<bool>> conflicts(lane_count, std::vector<bool>(lane_count));
  // For each lane, its calls not yet known to overlap another.
  std::vector<std::vector<int32_t>> alone(lane_count);

  for (int32_t index = 0; index < std::ssize(schedule.nodes); ++index) {
    const PlanNode& node = schedule.nodes[index];
    VectorClock& clock = lane_clocks[node.lane];
    if (node.lane != kHostLane) Merge(clock, lane_clocks[kHostLane]);
    for (const int32_t earlier : node.after) Merge(clock, awaited_clocks[earlier]);
    if (node.action == PlanNode::Action::kCall) {
      for (size_t other = 0; other < lane_count; ++other) {
        if (clock[other] == last_calls[other]) continue;
        overlaps[index] = conflicts[node.lane][other] = conflicts[other][node.lane] = true;
        for (; !alone[other].empty() && alone[other].back() > clock[other];
             alone[other].pop_back()) {
          overlaps[alone[other].back()] = true;
        }
      }
      alone[node.lane].push_back(index);
      clock[node.lane] = last_calls[node.lane] = index;
    }
    if (const auto awaited = awaited_clocks.find(index); awaited != awaited_clocks.end()) {
      awaited->second = clock;
    }
  }
  return {std::move(overlaps), ColourLanes(schedule, last_calls, conflicts)};
}

}  // namespace commreplay
