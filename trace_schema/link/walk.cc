#include "trace_schema/link/walk.h"

#include <algorithm>
#include <utility>

namespace commreplay {

std::vector<Nanos> StartOffsets(const Workload& workload) {
  std::vector<Nanos> offsets(workload.ranks.size());
  if (!workload.IsTimed()) return offsets;
  const Nanos earliest = std::ranges::min_element(workload.ranks, {}, &RankTrace::origin)->origin;
  std::ranges::transform(workload.ranks, offsets.begin(),
                         [&](const RankTrace& trace) { return trace.origin - earliest; });
  return offsets;
}

Walk::Walk(const Workload& workload, const Matching& matching)
    : workload_(workload),
      matching_(matching),
      ranks_(workload.ranks.size()),
      arrivals_(matching.matches.size()) {
  const std::vector<Nanos> offsets = StartOffsets(workload);
  for (int32_t index = 0; index < std::ssize(ranks_); ++index) {
    const Program& program = *workload.ranks[index].program;
    RankLanes lanes = AssignLanes(workload, matching, index);
    Rank& rank = ranks_[index];
    rank.lanes.resize(lanes.fabrics.size(), {.free_at = offsets[index]});
    rank.fabrics = std::move(lanes.fabrics);
    rank.previous_on_channel = std::move(lanes.previous_on_channel);
    rank.node_of_call.resize(program.calls.size());
    rank.next_on_lane.resize(program.nodes.size());
    rank.spans.resize(program.nodes.size());
    rank.states.resize(program.nodes.size());
    for (auto node = static_cast<int32_t>(program.nodes.size()); node-- > 0;) {
      rank.next_on_lane[node] = std::exchange(rank.lanes[lanes.lane_of_node[node]].head, node);
      if (program.nodes[node].is_call()) rank.node_of_call[program.nodes[node].call] = node;
    }
    Wake(index);
  }
}

void Walk::Advance(absl::FunctionRef<void(const Exchange&)> on_exchange) {
  while (!awake_.empty()) {
    for (const int32_t rank : std::exchange(awake_, {})) AdvanceRank(rank);
    for (const Exchange& exchange : std::exchange(exchanges_, {})) on_exchange(exchange);
  }
}

void Walk::Finish(CallRef call, Nanos time) {
  Rank& rank = ranks_[call.rank];
  rank.spans[NodeOf(call)].end = time;
  rank.states[NodeOf(call)] = State::kFinished;
  Wake(call.rank);
}

bool Walk::HasArrived(CallRef call) const {
  return ranks_[call.rank].states[NodeOf(call)] != State::kWaiting;
}

bool Walk::HasFinished(CallRef call) const {
  return ranks_[call.rank].states[NodeOf(call)] == State::kFinished;
}

TimeSpan Walk::SpanOfNode(int32_t rank, int32_t node) const { return ranks_[rank].spans[node]; }

std::vector<TimeSpan> Walk::SpansOfSteps(int32_t rank) const {
  const Program& program = *workload_.ranks[rank].program;
  std::vector<TimeSpan> steps(program.steps.size(), {Nanos::max(), Nanos::min()});
  for (size_t index = 0; index < program.nodes.size(); ++index) {
    if (program.nodes[index].step == kNoIndex) continue;
    TimeSpan& step = steps[program.nodes[index].step];
    const TimeSpan& span = ranks_[rank].spans[index];
    step = {std::min(step.start, span.start), std::max(step.end, span.end)};
  }
  return steps;
}

void Walk::Wake(int32_t rank) {
  if (!std::exchange(ranks_[rank].is_queued, true)) awake_.push_back(rank);
}

void Walk::AdvanceRank(int32_t index) {
  Rank& rank = ranks_[index];
  rank.is_queued = false;
  for (bool changed = true; changed;) {
    changed = false;
    for (int32_t lane = 0; lane < std::ssize(rank.lanes); ++lane) {
      while (AdvanceLane(index, lane)) changed = true;
    }
  }
}

bool Walk::AdvanceLane(int32_t index, int32_t lane_index) {
  Rank& rank = ranks_[index];
  Lane& lane = rank.lanes[lane_index];
  if (lane_index == kProgramHostLane) {
    const auto end = lane.head == kNoIndex ? std::ssize(rank.spans) : lane.head + 1;
    for (; rank.handed_over < end; ++rank.handed_over) {
      rank.spans[rank.handed_over].start = lane.free_at;
    }
  }
  const int32_t head = lane.head;
  if (head == kNoIndex || head >= rank.handed_over || rank.states[head] == State::kArrived) {
    return false;
  }
  if (rank.states[head] == State::kFinished) {
    lane = {rank.next_on_lane[head], rank.spans[head].end};
    return true;
  }
  const std::optional<Nanos> ready = ReadyAt(index, lane_index, head);
  if (!ready) return false;
  const Node& node = workload_.ranks[index].program->nodes[head];
  const Nanos later = *ready + node.duration;
  rank.spans[head] = {node.is_call() ? later : *ready, later};
  rank.states[head] = node.is_call() ? State::kArrived : State::kFinished;
  if (node.is_call()) Arrive({index, node.call});
  return true;
}

std::optional<Nanos> Walk::ReadyAt(int32_t index, int32_t lane, int32_t node_index) const {
  const Rank& rank = ranks_[index];
  const Node& node = workload_.ranks[index].program->nodes[node_index];
  Nanos ready = std::max(rank.spans[node_index].start, rank.lanes[lane].free_at);
  for (const int32_t earlier : node.after) {
    if (rank.states[earlier] != State::kFinished) return std::nullopt;
    ready = std::max(ready, rank.spans[earlier].end);
  }
  const int32_t previous = node.is_call() ? rank.previous_on_channel[node.call] : kNoIndex;
  if (previous == kNoIndex) return ready;
  const bool must_finish = rank.fabrics[lane] == Fabric::kDevice;
  if (rank.states[previous] < (must_finish ? State::kFinished : State::kArrived)) {
    return std::nullopt;
  }
  // The node's latency passes while it waits for the channel.
  const TimeSpan& span = rank.spans[previous];
  return std::max(ready, (must_finish ? span.end : span.start) - node.duration);
}

void Walk::Arrive(CallRef call) {
  if (CallAt(workload_, call).is_point_to_point()) {
    OfferIfPartnersArrived(call);
    absl::InlinedVector<CallRef, 4> partners;
    for (const MessageEnd& end : matching_.MessageEndsOf(call)) partners.push_back(end.partner);
    std::ranges::sort(partners);
    partners.erase(std::unique(partners.begin(), partners.end()), partners.end());
    for (const CallRef partner : partners) {
      if (partner != call && HasArrived(partner)) OfferIfPartnersArrived(partner);
    }
    return;
  }
  const std::span<const CallRef> members = matching_.ParticipantsOf(matching_.MatchOf(call));
  if (++arrivals_[matching_.MatchIndexOf(call)] < std::ssize(members)) return;
  Nanos last = Nanos::min();
  for (const CallRef member : members) last = std::max(last, ArrivalOf(member));
  for (const CallRef member : members) exchanges_.push_back({member, ArrivalOf(member), last});
}

void Walk::OfferIfPartnersArrived(CallRef call) {
  Nanos last = ArrivalOf(call);
  for (const MessageEnd& end : matching_.MessageEndsOf(call)) {
    if (!HasArrived(end.partner)) return;
    last = std::max(last, ArrivalOf(end.partner));
  }
  exchanges_.push_back({call, ArrivalOf(call), last});
}

}  // namespace commreplay
