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
    rank.program = &program;
    for (const Fabric fabric : lanes.fabrics)
      rank.lanes.push_back({.fabric = fabric, .free_at = offsets[index]});
    rank.node_of_call.resize(program.calls.size());
    rank.nodes.resize(program.nodes.size());
    for (auto node = static_cast<int32_t>(program.nodes.size()); node-- > 0;) {
      rank.nodes[node].next_on_lane =
          std::exchange(rank.lanes[lanes.lane_of_node[node]].head, node);
      const int32_t call = program.nodes[node].call;
      if (call == kNoIndex) continue;
      rank.node_of_call[call] = node;
      rank.nodes[node].previous_on_channel = lanes.previous_on_channel[call];
    }
    Wake(index);
  }
}

void Walk::Advance(absl::FunctionRef<void(const Exchange&)> on_exchange) {
  // The latest to wake goes first, while it is still in the cache.
  while (!awake_.empty()) {
    const int32_t rank = awake_.back();
    awake_.pop_back();
    Prefetch();
    AdvanceRank(rank);
    for (const Exchange& exchange : exchanges_) on_exchange(exchange);
    exchanges_.clear();
  }
}

void Walk::Finish(CallRef call, Nanos time) {
  Rank& rank = ranks_[call.rank];
  rank.nodes[NodeOf(call)].span.end = time;
  SetState(rank, NodeOf(call), State::kFinished);
  Wake(call.rank);
}

bool Walk::HasArrived(CallRef call) const {
  return ranks_[call.rank].nodes[NodeOf(call)].state != State::kWaiting;
}

bool Walk::HasFinished(CallRef call) const {
  return ranks_[call.rank].nodes[NodeOf(call)].state == State::kFinished;
}

TimeSpan Walk::SpanOfNode(int32_t rank, int32_t node) const {
  return ranks_[rank].nodes[node].span;
}

std::vector<TimeSpan> Walk::SpansOfSteps(int32_t rank) const {
  const Program& program = *workload_.ranks[rank].program;
  std::vector<TimeSpan> steps(program.steps.size(), {Nanos::max(), Nanos::min()});
  for (size_t index = 0; index < program.nodes.size(); ++index) {
    if (program.nodes[index].step == kNoIndex) continue;
    TimeSpan& step = steps[program.nodes[index].step];
    const TimeSpan& span = ranks_[rank].nodes[index].span;
    step = {std::min(step.start, span.start), std::max(step.end, span.end)};
  }
  return steps;
}

// In a large job, the walk's time goes into cache misses.
void Walk::Prefetch() const {
  constexpr size_t kCacheLine = 64;
  if (awake_.size() < 2) return;
  const auto* const later = reinterpret_cast<const char*>(&ranks_[awake_[awake_.size() - 2]]);
  for (size_t offset = 0; offset < sizeof(Rank); offset += kCacheLine)
    __builtin_prefetch(later + offset);
  const Rank& next = ranks_[awake_.back()];
  for (const Lane& lane : next.lanes) {
    if (lane.head != kNoIndex) __builtin_prefetch(&next.nodes[lane.head]);
  }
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
  if (lane.waits_for != kNoIndex) return false;
  if (lane_index == kProgramHostLane) {
    const auto end = lane.head == kNoIndex ? std::ssize(rank.nodes) : lane.head + 1;
    for (; rank.handed_over < end; ++rank.handed_over) {
      rank.nodes[rank.handed_over].span.start = lane.free_at;
    }
  }
  const int32_t head = lane.head;
  if (head == kNoIndex || head >= rank.handed_over) return false;
  NodeState& state = rank.nodes[head];
  if (state.state == State::kFinished) {
    lane.head = state.next_on_lane;
    lane.free_at = state.span.end;
    return true;
  }
  const std::optional<Nanos> ready = ReadyAt(rank, lane);
  if (!ready) return false;
  const Node& node = rank.program->nodes[head];
  const Nanos later = *ready + node.duration;
  state.span = {node.is_call() ? later : *ready, later};
  SetState(rank, head, node.is_call() ? State::kArrived : State::kFinished);
  if (node.is_call()) {
    lane.waits_for = head;
    Arrive({index, node.call});
  }
  return true;
}

void Walk::SetState(Rank& rank, int32_t node, State state) {
  rank.nodes[node].state = state;
  for (Lane& lane : rank.lanes) {
    if (lane.waits_for == node) lane.waits_for = kNoIndex;
  }
}

std::optional<Nanos> Walk::ReadyAt(const Rank& rank, Lane& lane) {
  const auto has_reached = [&](int32_t node, State state) {
    if (rank.nodes[node].state < state) lane.waits_for = node;
    return lane.waits_for == kNoIndex;
  };
  const Node& node = rank.program->nodes[lane.head];
  Nanos ready = lane.free_at;
  for (const int32_t earlier : node.after) {
    if (!has_reached(earlier, State::kFinished)) return std::nullopt;
    ready = std::max(ready, rank.nodes[earlier].span.end);
  }
  ready = std::max(ready, rank.nodes[lane.head].span.start);
  const int32_t previous = rank.nodes[lane.head].previous_on_channel;
  if (previous == kNoIndex) return ready;
  const bool must_finish = lane.fabric == Fabric::kDevice;
  if (!has_reached(previous, must_finish ? State::kFinished : State::kArrived)) return std::nullopt;
  // The node's latency passes while it waits for the channel.
  const TimeSpan& span = rank.nodes[previous].span;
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
