#include "trace_schema/link/check/walk.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace commreplay {
namespace {

constexpr int32_t kLanesInWord = 64;

}  // namespace

std::vector<Nanos> StartOffsets(const Workload& workload) {
  std::vector<Nanos> offsets(workload.ranks.size());
  if (!workload.IsTimed()) return offsets;
  const Nanos earliest = std::ranges::min_element(workload.ranks, {}, &RankTrace::origin)->origin;
  std::ranges::transform(workload.ranks, offsets.begin(),
                         [&](const RankTrace& trace) { return trace.origin - earliest; });
  return offsets;
}

Walk::Walk(const Workload& workload, const Matching& matching, double host_cut)
    : matching_(matching), host_cut_(host_cut), ranks_(workload.ranks.size()) {
  const std::vector<int32_t> twins = FindTwins(workload, matching);
  size_t lane_count = 0;
  for (int32_t index = 0; index < std::ssize(ranks_); ++index) {
    ranks_[index].layout = twins[index] == index
                               ? &layouts_.emplace_back(LayOut(workload, matching, index))
                               : ranks_[twins[index]].layout;
    lane_count += ranks_[index].layout->first_on_lane.size();
  }
  PlaceNodes(twins);
  lanes_.reserve(lane_count);
  tallies_.reserve(matching.matches.size() + matching.message_ends.size());
  for (const Match& match : matching.matches) tallies_.push_back({.lacking = match.count});
  const std::vector<Nanos> offsets = StartOffsets(workload);
  for (int32_t index = 0; index < std::ssize(ranks_); ++index) {
    Rank& rank = ranks_[index];
    for (const int32_t head : rank.layout->first_on_lane) {
      lanes_.push_back({.head = head, .free_at = offsets[index]});
    }
    rank.lanes = std::span(lanes_).last(rank.layout->first_on_lane.size());
    rank.message_ends = std::ranges::equal_range(
        matching.message_ends, index, {}, [](const MessageEnd& end) { return end.own.call.rank; });
    rank.stirred.resize(rank.lanes.size() / kLanesInWord + 1);
    AddTallies(index);
    Stir(rank, kProgramHostLane);
    Wake(index);
  }
}

void Walk::PlaceNodes(const std::vector<int32_t>& twins) {
  std::vector<std::vector<int32_t>> families(twins.size());
  for (int32_t rank = 0; rank < std::ssize(twins); ++rank) families[twins[rank]].push_back(rank);
  for (const std::vector<int32_t>& family : families) {
    if (family.empty()) continue;
    // With an even stride, one rank's runs would compete for a few sets of the cache.
    const size_t stride = (family.size() | 1) * NodeStates::kRun;
    const size_t runs = ranks_[family.front()].layout->next_on_lane.size() / NodeStates::kRun + 2;
    NodeState* const first = nodes_.emplace_back(runs * stride).data();
    for (size_t place = 0; place < family.size(); ++place) {
      ranks_[family[place]].nodes = {first + place * NodeStates::kRun, stride};
    }
  }
}

void Walk::AddTallies(int32_t rank) {
  const std::vector<Call>& calls = ranks_[rank].layout->program->calls;
  std::span<const MessageEnd> ends = ranks_[rank].message_ends;
  for (CallRef ref{rank, 0}; ref.call < std::ssize(calls); ++ref.call) {
    if (!calls[ref.call].is_point_to_point()) {
      StateOf(ref).tally = matching_.MatchIndexOf(ref);
      continue;
    }
    StateOf(ref).tally = static_cast<int32_t>(tallies_.size());
    Tally& tally = tallies_.emplace_back(Tally{.lacking = 1});
    for (; !ends.empty() && ends.front().own.call == ref; ends = ends.subspan(1)) ++tally.lacking;
  }
}

Walk::Layout Walk::LayOut(const Workload& workload, const Matching& matching, int32_t rank) {
  const Program& program = *workload.ranks[rank].program;
  Layout layout{&program, AssignLanes(workload, matching, rank)};
  layout.first_on_lane.resize(layout.lanes.fabrics.size(), kNoIndex);
  layout.next_on_lane.resize(program.nodes.size());
  layout.node_of_call.resize(program.calls.size());
  for (auto node = static_cast<int32_t>(program.nodes.size()); node-- > 0;) {
    layout.next_on_lane[node] =
        std::exchange(layout.first_on_lane[layout.lanes.lane_of_node[node]], node);
    if (program.nodes[node].is_call()) layout.node_of_call[program.nodes[node].call] = node;
  }
  return layout;
}

void Walk::Advance(absl::FunctionRef<void(const Exchange&)> on_exchange) {
  // The latest to wake goes first, while it is still in the cache.
  while (!awake_.empty()) {
    const int32_t index = awake_.back();
    awake_.pop_back();
    Prefetch();
    Rank& rank = ranks_[index];
    rank.is_queued = false;
    for (int32_t lane = TakeStirred(rank, 0); lane != kNoIndex;
         lane = TakeStirred(rank, lane + 1)) {
      while (AdvanceLane(index, lane)) continue;
    }
    for (const Exchange& exchange : exchanges_) on_exchange(exchange);
    exchanges_.clear();
  }
}

void Walk::Finish(CallRef call, Nanos time) {
  StateOf(call).span.end = time;
  Rank& rank = ranks_[call.rank];
  SetState(rank, NodeOf(call), State::kFinished);
  rank.nodes.PrefetchRunAfter(NodeOf(call));
  Wake(call.rank);
}

bool Walk::HasArrived(CallRef call) const { return StateOf(call).state != State::kWaiting; }

bool Walk::HasFinished(CallRef call) const { return StateOf(call).state == State::kFinished; }

TimeSpan Walk::SpanOfNode(int32_t rank, int32_t node) const {
  return ranks_[rank].nodes[node].span;
}

std::vector<TimeSpan> Walk::SpansOfSteps(int32_t rank) const {
  const Program& program = *ranks_[rank].layout->program;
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
  constexpr size_t kMostLanes = 8;
  if (awake_.size() < 2) return;
  const Rank& later = ranks_[awake_[awake_.size() - 2]];
  __builtin_prefetch(&later.lanes.front());
  __builtin_prefetch(&later.lanes.back());
  const Rank& next = ranks_[awake_.back()];
  for (const Lane& lane : next.lanes.first(std::min(next.lanes.size(), kMostLanes))) {
    if (lane.head != kNoIndex) __builtin_prefetch(&next.nodes[lane.head]);
  }
}

void Walk::Wake(int32_t rank) {
  if (!std::exchange(ranks_[rank].is_queued, true)) awake_.push_back(rank);
}

void Walk::Stir(Rank& rank, int32_t lane) {
  rank.stirred[lane / kLanesInWord] |= uint64_t{1} << (lane % kLanesInWord);
}

int32_t Walk::TakeStirred(Rank& rank, int32_t lane) {
  size_t word = lane / kLanesInWord;
  uint64_t bits = rank.stirred[word] & (~uint64_t{0} << (lane % kLanesInWord));
  for (size_t left = rank.stirred.size(); bits == 0; --left) {
    if (left == 0) return kNoIndex;
    if (++word == rank.stirred.size()) word = 0;
    bits = rank.stirred[word];
  }
  const int bit = std::countr_zero(bits);
  rank.stirred[word] &= ~(uint64_t{1} << bit);
  return static_cast<int32_t>(word) * kLanesInWord + bit;
}

void Walk::HandOver(Rank& rank) {
  const Lane& host = rank.lanes[kProgramHostLane];
  const auto end = host.head == kNoIndex ? std::ssize(rank.layout->next_on_lane) : host.head + 1;
  for (; rank.handed_over < end; ++rank.handed_over) {
    rank.nodes[rank.handed_over].span.start = host.free_at;
    const int32_t lane = rank.layout->lanes.lane_of_node[rank.handed_over];
    if (lane != kProgramHostLane && rank.lanes[lane].head == rank.handed_over) Stir(rank, lane);
  }
}

bool Walk::AdvanceLane(int32_t index, int32_t lane_index) {
  Rank& rank = ranks_[index];
  Lane& lane = rank.lanes[lane_index];
  if (lane_index == kProgramHostLane) HandOver(rank);
  const int32_t head = lane.head;
  if (head == kNoIndex || head >= rank.handed_over) return false;
  NodeState& state = rank.nodes[head];
  if (lane.has_started) {
    lane = {.head = rank.layout->next_on_lane[head], .free_at = state.span.end};
    return true;
  }
  if (!GetReady(rank, lane_index)) return false;
  lane.has_started = true;
  const Program& program = *rank.layout->program;
  const Node& node = program.nodes[head];
  const Nanos later = lane.free_at + DurationOf(node, host_cut_);
  state.span = {node.is_call() ? later : lane.free_at, later};
  SetState(rank, head, node.is_call() ? State::kArrived : State::kFinished);
  if (!node.is_call()) return true;
  const CallRef call{index, node.call};
  program.calls[node.call].is_point_to_point() ? ArriveAtMessages(call) : ArriveAtCollective(call);
  return Await(rank, lane_index, head, State::kFinished);
}

bool Walk::Await(Rank& rank, int32_t lane, int32_t node, State state) {
  if (rank.nodes[node].state >= state) return true;
  rank.lanes[lane].next_waiter = rank.nodes[node].first_waiter;
  rank.nodes[node].first_waiter = lane;
  return false;
}

void Walk::SetState(Rank& rank, int32_t node, State state) {
  NodeState& changed = rank.nodes[node];
  int32_t lane = changed.first_waiter;
  changed.first_waiter = kNoIndex;
  changed.state = state;
  for (; lane != kNoIndex; lane = rank.lanes[lane].next_waiter) Stir(rank, lane);
}

bool Walk::GetReady(Rank& rank, int32_t lane_index) {
  Lane& lane = rank.lanes[lane_index];
  const Layout& layout = *rank.layout;
  const Node& node = layout.program->nodes[lane.head];
  for (; lane.causes_met < node.after.size(); ++lane.causes_met) {
    const int32_t earlier = node.after[lane.causes_met];
    if (!Await(rank, lane_index, earlier, State::kFinished)) return false;
    lane.free_at = std::max(lane.free_at, rank.nodes[earlier].span.end);
  }
  lane.free_at = std::max(lane.free_at, rank.nodes[lane.head].span.start);
  const int32_t previous =
      node.is_call() ? layout.lanes.previous_on_communicator[node.call] : kNoIndex;
  if (previous == kNoIndex) return true;
  const bool must_finish = layout.lanes.fabrics[lane_index] == Fabric::kDevice;
  if (!Await(rank, lane_index, previous, must_finish ? State::kFinished : State::kArrived)) {
    return false;
  }
  // The node's latency passes while it waits for the communicator.
  const TimeSpan& span = rank.nodes[previous].span;
  lane.free_at = std::max(lane.free_at, (must_finish ? span.end : span.start) - node.duration);
  return true;
}

void Walk::ArriveAtCollective(CallRef call) {
  const int32_t match = StateOf(call).tally;
  if (!tallies_[match].Count(StateOf(call).span.start)) return;
  for (const CallRef member : matching_.ParticipantsOf(matching_.matches[match])) {
    exchanges_.push_back({member, StateOf(member).span.start, tallies_[match].last, match});
  }
}

void Walk::ArriveAtMessages(CallRef call) {
  const Nanos arrival = StateOf(call).span.start;
  const auto tally_of = [&](CallRef ref) -> Tally& { return tallies_[StateOf(ref).tally]; };
  absl::InlinedVector<CallRef, 4> complete;
  for (const MessageEnd& end :
       std::ranges::equal_range(ranks_[call.rank].message_ends, call, {},
                                [](const MessageEnd& each) { return each.own.call; })) {
    if (tally_of(end.partner).Count(arrival)) complete.push_back(end.partner);
  }
  std::ranges::sort(complete);
  if (tally_of(call).Count(arrival)) complete.insert(complete.begin(), call);
  for (const CallRef ref : complete) {
    exchanges_.push_back(
        {ref, StateOf(ref).span.start, tally_of(ref).last, matching_.MatchIndexOf(ref)});
  }
}

}  // namespace commreplay
