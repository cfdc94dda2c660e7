#include "replay/plan/schedule.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/check/lanes.h"

namespace commreplay {
namespace {

using Action = PlanNode::Action;

// A shorter latency before a call is that of any launch, which the replay has of its own.
constexpr Nanos kLaunchLatency = std::chrono::microseconds(20);

// Turns the graph into nodes. A gap of no length costs a GPU launch and does nothing, so it is left
// out, and what followed it follows what it followed.
class GraphScheduler {
 public:
  GraphScheduler(const Program& program, RankLanes lanes, Pace pace, Nanos start_offset,
                 double host_cut)
      : program_(program),
        lanes_(std::move(lanes)),
        pace_(pace),
        start_offset_(start_offset),
        host_cut_(host_cut),
        planned_as_(program.nodes.size()),
        frontiers_(lanes_.fabrics.size()) {}

  Schedule Build() && {
    // Growing would hold the million gaps of a long profile twice.
    if (pace_ == Pace::kRecorded) nodes_.reserve(program_.nodes.size() + program_.calls.size());
    for (int32_t index = 0; index < std::ssize(program_.nodes); ++index) Add(index);
    return {std::move(lanes_.fabrics), std::move(nodes_)};
  }

 private:
  void Add(int32_t index) {
    const Node& node = program_.nodes[index];
    const int32_t lane = lanes_.lane_of_node[index];
    for (const int32_t earlier : node.after) Follow(lane, planned_as_[earlier]);
    const Nanos duration = pace_ == Pace::kRecorded ? DurationOf(node, host_cut_) : Nanos(0);
    if (node.is_call()) {
      AddCall(node, lane, duration);
    } else if (duration > Nanos(0) ||
               (lane == kHostLane && (!node.after.empty() || node.step != host_step_))) {
      Emit({.lane = lane, .step = node.step, .duration = duration});
    }
    if (lane == kHostLane) {
      host_step_ = node.step;
    } else {
      planned_as_[index] = frontiers_[lane];
    }
  }

  void AddCall(const Node& node, int32_t lane, Nanos latency) {
    if (latency > kLaunchLatency) Emit({.lane = lane, .step = node.step, .duration = latency});
    if (pace_ == Pace::kTimestamps) {
      const Call& call = program_.calls[node.call];
      Emit({.action = Action::kUntil,
            .lane = lane,
            .step = node.step,
            .duration = start_offset_ + (call.work ? call.work->start : call.issued)});
    }
    const int32_t previous = lanes_.previous_on_communicator[node.call];
    if (previous != kNoIndex && lanes_.fabrics[lane] == Fabric::kDevice) {
      Follow(lane, planned_as_[previous]);
    }
    Emit({.action = Action::kCall, .lane = lane, .call = node.call, .step = node.step});
  }

  void Follow(int32_t lane, const NodeList& nodes) {
    NodeList& frontier = frontiers_[lane];
    const auto lane_of = [&](int32_t node) { return nodes_[node].lane; };
    // The frontier's node of the same lane, or else the place for one.
    const auto look_up = [&](int32_t node) {
      auto* const place = std::ranges::lower_bound(frontier, lane_of(node), {}, lane_of);
      return std::pair(place, place != frontier.end() && lane_of(*place) == lane_of(node));
    };
    for (const int32_t node : nodes) {
      if (const auto [place, found] = look_up(node); found) {
        *place = std::max(*place, node);
      } else {
        frontier.insert(place, node);
      }
    }
    // What those follow goes without saying. A chain over many lanes would otherwise have an edge
    // for each pair of its calls.
    for (const int32_t node : nodes) {
      for (const int32_t implied : nodes_[node].after) {
        const auto [place, found] = look_up(implied);
        if (found && *place <= implied) frontier.erase(place);
      }
    }
  }

  void Emit(PlanNode node) {
    NodeList& frontier = frontiers_[node.lane];
    for (const int32_t earlier : frontier) {
      if (nodes_[earlier].lane == node.lane) continue;
      int32_t& followed =
          followed_.try_emplace({node.lane, nodes_[earlier].lane}, kNoIndex).first->second;
      if (earlier > followed) node.after.push_back(followed = earlier);
    }
    frontier = {static_cast<int32_t>(nodes_.size())};
    nodes_.push_back(std::move(node));
  }

  const Program& program_;
  RankLanes lanes_;
  const Pace pace_;
  const Nanos start_offset_;
  const double host_cut_;
  std::vector<PlanNode> nodes_;
  // For each node of the graph, the plan's nodes that have finished when it has.
  std::vector<NodeList> planned_as_;
  // For each lane, the plan's nodes that its next node follows: at most one from each lane, by
  // lane.
  std::vector<NodeList> frontiers_;
  // The last node of the second lane that the first has been told to follow.
  absl::flat_hash_map<std::pair<int32_t, int32_t>, int32_t> followed_;
  int32_t host_step_ = kNoIndex;
};

Schedule ScheduleIsolated(const CheckedJob& job, int32_t rank, RankLanes lanes,
                          std::span<const int32_t> order) {
  const Program& program = *job.workload.ranks[rank].program;
  absl::flat_hash_map<int32_t, NodeList> nodes_of_tie;
  for (int32_t index = 0; index < std::ssize(program.nodes); ++index) {
    const int32_t call = program.nodes[index].call;
    if (call != kNoIndex) nodes_of_tie[job.matching.MatchOf({rank, call}).tie].push_back(index);
  }
  std::vector<PlanNode> nodes;
  int32_t steps_started = 0;
  const auto start_steps_up_to = [&](int32_t step) {
    while (steps_started <= step) nodes.push_back({.step = steps_started++});
  };
  for (const int32_t match : order) {
    if (job.matching.matches[match].tie != match) continue;
    nodes.push_back({.action = Action::kBarrier});
    const auto own = nodes_of_tie.find(match);
    if (own == nodes_of_tie.end()) continue;
    PlanNode wait;
    for (const int32_t index : own->second) {
      const Node& node = program.nodes[index];
      start_steps_up_to(node.step);
      wait.after.push_back(static_cast<int32_t>(nodes.size()));
      nodes.push_back({Action::kCall, lanes.lane_of_node[index], node.call, node.step});
    }
    nodes.push_back(std::move(wait));
  }
  start_steps_up_to(static_cast<int32_t>(program.steps.size()) - 1);
  return {std::move(lanes.fabrics), std::move(nodes)};
}

// A lane without nodes would still cost a stream.
Schedule WithoutIdleLanes(Schedule schedule) {
  std::vector<int32_t> new_lane(schedule.lanes.size(), kNoIndex);
  new_lane[kHostLane] = kHostLane;
  std::vector<Fabric> lanes = {Fabric::kHost};
  for (PlanNode& node : schedule.nodes) {
    if (new_lane[node.lane] == kNoIndex) {
      new_lane[node.lane] = static_cast<int32_t>(lanes.size());
      lanes.push_back(schedule.lanes[node.lane]);
    }
    node.lane = new_lane[node.lane];
  }
  schedule.lanes = std::move(lanes);
  return schedule;
}

}  // namespace

Schedule ScheduleRank(const CheckedJob& job, int32_t rank, Pace pace, Nanos start_offset,
                      std::span<const int32_t> order) {
  RankLanes lanes = AssignLanes(job.workload, job.matching, rank);
  const Program& program = *job.workload.ranks[rank].program;
  return WithoutIdleLanes(pace == Pace::kIsolated
                              ? ScheduleIsolated(job, rank, std::move(lanes), order)
                              : GraphScheduler(program, std::move(lanes), pace, start_offset,
                                               job.workload.own_step.cut_in_effect)
                                    .Build());
}

}  // namespace commreplay
