#include "replay/backends/nccl/standalone/rank_steps.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "replay/backends/nccl/calls/buffer_places.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "replay/backends/nccl/calls/lowering.h"
#include "replay/backends/nccl/calls/rehearsal.h"
#include "replay/backends/nccl/standalone/call_rows.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Stream 0 runs the set-up, and in a graph the host's lane.
constexpr int32_t kMainStream = 0;
// Event 0 joins a stream to a capture, and back.
constexpr int32_t kJoiningEvent = 0;

// Gives the things that are used the numbers from `first` on.
class Numbering {
 public:
  explicit Numbering(int32_t first) : first_(first) {}

  int32_t Add(size_t key) { return numbers_.emplace(key, end()).first->second; }
  bool Has(size_t key) const { return numbers_.contains(key); }
  int32_t operator[](size_t key) const { return numbers_.at(key); }
  int32_t end() const { return first_ + static_cast<int32_t>(numbers_.size()); }

 private:
  int32_t first_;
  std::map<size_t, int32_t> numbers_;
};

class StepWriter {
 public:
  StepWriter(const RankPlan& plan, const StepSetting& setting, const WindowLayout& windows)
      : plan_(plan),
        setting_(setting),
        places_(PlaceBuffers(plan, setting.fabrics, windows, notes_)) {}

  absl::StatusOr<RankSteps> Write() {
    CR_RETURN_IF_ERROR(Lower());
    AllocateBlocks();
    CreateStreams();
    CreateCommunicators();
    steps_.setup = std::exchange(rows_, "");
    if (plan_.start_offset > Nanos(0)) Row("GAP(HOST, {})", plan_.start_offset.count());
    setting_.options.cuda_graph ? PlayInGraphs() : Play();
    steps_.iteration = std::move(rows_);
    steps_.communicators = communicators_.end();
    steps_.blocks = blocks_.end();
    steps_.streams = streams_.end();
    steps_.events = events_.end();
    return std::move(steps_);
  }

 private:
  template <typename... Arguments>
  void Row(fmt::format_string<Arguments...> row, Arguments&&... arguments) {
    rows_ += "  " + fmt::format(row, std::forward<Arguments>(arguments)...) + ",\n";
  }

  bool Serves(Fabric fabric) const { return IsAmong(fabric, setting_.fabrics); }
  bool IsBarrier(int32_t call) const {
    return plan_.calls[call].ops.front().op.kind == Kind::kBarrier;
  }
  // The floats of the barriers lie in one more block.
  size_t BarrierBlock() const { return places_.blocks.size(); }
  size_t BlockOf(int32_t call) const {
    return IsBarrier(call) ? BarrierBlock() : places_.of_calls[call].block;
  }

  absl::Status Lower() {
    for (size_t index = 0; index < plan_.communicators.size(); ++index) {
      if (Serves(plan_.communicators[index].fabric)) communicators_.Add(index);
    }
    calls_.resize(plan_.calls.size());
    for (int32_t index = 0; index < std::ssize(calls_); ++index) {
      const PlannedCall& call = plan_.calls[index];
      if (!communicators_.Has(call.communicator)) continue;
      const PlannedCommunicator& communicator = plan_.communicators[call.communicator];
      const CallSetting setting{
          .abilities = setting_.abilities,
          .arena = GpuAddress{} + places_.of_calls[index].offset,
          .barrier_buffer = GpuAddress{} + kArenaAlignment * int64_t{call.communicator},
          .uneven_communicator = setting_.uneven_communicators.contains(communicator.id)};
      CR_ASSIGN_OR_RETURN(calls_[index], LowerCall(call, communicator, setting, notes_));
      blocks_.Add(places_.of_calls[index].block);
      blocks_.Add(BlockOf(index));
    }
    return absl::OkStatus();
  }

  void AllocateBlocks() {
    const bool registers = setting_.options.registration != Registration::kNone;
    for (size_t index = 0; index < places_.blocks.size(); ++index) {
      const NcclBuffer& block = places_.blocks[index];
      if (!blocks_.Has(index) || block.size == Bytes(0)) continue;
      const char* const plain = registers ? "NCCL_MEM_ALLOC" : "CU_MEM_ALLOC";
      Row("ALLOCATE({}, {}, {})", blocks_[index], block.size.value(),
          block.is_window ? "NCCL_MEM_ALLOC_WINDOW" : plain);
    }
    if (!blocks_.Has(BarrierBlock())) return;
    Row("ALLOCATE({}, {}, CU_MEM_ALLOC)", blocks_[BarrierBlock()],
        kArenaAlignment.value() * std::ssize(plan_.communicators));
  }

  void CreateStreams() {
    std::vector<bool> has_calls(plan_.lanes.size());
    for (const PlanNode& node : plan_.nodes) {
      if (node.action == PlanNode::Action::kCall) has_calls[node.lane] = true;
    }
    for (size_t lane = kHostLane + 1; lane < plan_.lanes.size(); ++lane) {
      if (!Serves(plan_.lanes[lane])) continue;
      const bool is_high = has_calls[lane] && setting_.options.priority == StreamPriority::kHigh;
      Row("STREAM({}, {}_PRIORITY)", streams_.Add(lane), is_high ? "HIGH" : "NORMAL");
    }
  }

  void CreateCommunicators() {
    std::vector<Rehearsal> rehearsals(plan_.communicators.size());
    for (int32_t call = 0; call < std::ssize(calls_); ++call) {
      const int32_t index = plan_.calls[call].communicator;
      const bool in_window = !IsBarrier(call) && places_.blocks[BlockOf(call)].is_window;
      rehearsals[index].Cover(call, calls_[call], in_window, plan_.communicators[index]);
    }
    for (size_t index = 0; index < rehearsals.size(); ++index) {
      if (!communicators_.Has(index)) continue;
      const int32_t number = communicators_[index];
      Row("INIT({})", number);
      for (const size_t block : places_.blocks_used[index]) Register(number, block);
      for (const Rehearsal::Group& group : std::move(rehearsals[index]).Groups({})) {
        // The program finds the links itself, as they would give each rank rows of its own.
        if (group.calls.empty()) continue;
        Issue(group.ops, group.calls.front(), kMainStream);
        Row("FINISH({})", kMainStream);
      }
      Row("CONNECT({})", number);
    }
  }

  void Register(int32_t communicator, size_t block) {
    if (setting_.options.registration == Registration::kNone) return;
    if (places_.blocks[block].size > Bytes(0))
      Row("REGISTER({}, {})", communicator, blocks_[block]);
  }

  void Issue(std::span<const NcclOp> ops, int32_t index, int32_t stream) {
    const PlannedCall& call = plan_.calls[index];
    rows_ += CallRows(ops, plan_.communicators[call.communicator],
                      {communicators_[call.communicator], stream, blocks_[BlockOf(index)]},
                      IsPointToPoint(call.ops.front().op.kind));
  }

  bool IsPlayed(const PlanNode& node) const {
    return node.lane == kHostLane || streams_.Has(node.lane);
  }

  int32_t StreamOf(int32_t lane) const { return lane == kHostLane ? kMainStream : streams_[lane]; }

  // Those before `first` are known to have finished.
  void FindAwaited(int32_t first, int32_t end) {
    for (int32_t index = first; index < end; ++index) {
      if (!IsPlayed(plan_.nodes[index])) continue;
      for (const int32_t earlier : plan_.nodes[index].after) {
        if (earlier >= first && IsPlayed(plan_.nodes[earlier])) events_.Add(earlier);
      }
    }
  }

  void PlayNode(int32_t index, int32_t first) {
    const PlanNode& node = plan_.nodes[index];
    const bool on_host = node.lane == kHostLane && !setting_.options.cuda_graph;
    const std::string lane = on_host ? "HOST" : std::to_string(StreamOf(node.lane));
    for (const int32_t earlier : node.after) {
      if (earlier >= first && events_.Has(earlier)) Row("WAIT({}, {})", lane, events_[earlier]);
    }
    if (node.action == PlanNode::Action::kCall) {
      Issue(calls_[node.call], node.call, StreamOf(node.lane));
    } else if (node.action == PlanNode::Action::kBarrier) {
      Row("BARRIER");
    } else if (node.duration > Nanos(0)) {
      Row("{}({}, {})", node.action == PlanNode::Action::kUntil ? "GAP_UNTIL" : "GAP", lane,
          node.duration.count());
    }
    if (events_.Has(index)) Row("RECORD({}, {})", lane, events_[index]);
  }

  void Play() {
    const auto end = static_cast<int32_t>(plan_.nodes.size());
    FindAwaited(0, end);
    for (int32_t index = 0; index < end; ++index) {
      if (IsPlayed(plan_.nodes[index])) PlayNode(index, 0);
    }
    for (int32_t stream = kMainStream + 1; stream < streams_.end(); ++stream)
      Row("FINISH({})", stream);
  }

  // As in IterationGraphs, there is one for each stretch between barriers.
  void PlayInGraphs() {
    const std::vector<PlanNode>& nodes = plan_.nodes;
    for (int32_t first = 0; first < std::ssize(nodes); ++first) {
      const auto barrier = std::ranges::find(nodes.begin() + first, nodes.end(),
                                             PlanNode::Action::kBarrier, &PlanNode::action);
      const auto end = static_cast<int32_t>(barrier - nodes.begin());
      if (end > first) PlayGraph(first, end);
      if (barrier != nodes.end()) Row("BARRIER");
      first = end;
    }
  }

  void PlayGraph(int32_t first, int32_t end) {
    const auto join = [&](int32_t from, int32_t to) {
      Row("RECORD({0}, {2}), WAIT({1}, {2})", from, to, kJoiningEvent);
    };
    FindAwaited(first, end);
    Row("GRAPH({})", steps_.graphs++);
    // For each stream in the capture, whether it follows all of the host's nodes so far.
    std::map<int32_t, bool> follows_host;
    for (int32_t index = first; index < end; ++index) {
      const PlanNode& node = plan_.nodes[index];
      if (!IsPlayed(node)) continue;
      if (node.lane == kHostLane) {
        for (auto& [stream, follows] : follows_host) follows = false;
      } else if (!std::exchange(follows_host[StreamOf(node.lane)], true)) {
        join(kMainStream, StreamOf(node.lane));
      }
      PlayNode(index, first);
    }
    for (const auto& [stream, follows] : follows_host) join(stream, kMainStream);
    Row("GRAPH_END");
  }

  const RankPlan& plan_;
  const StepSetting& setting_;
  // The replay has given them already.
  Notes notes_;
  const BufferPlaces places_;
  // Indexed as in the plan, with offsets for addresses.
  std::vector<std::vector<NcclOp>> calls_;
  // By index into the plan's communicators, BufferPlaces::blocks, and the plan's lanes and nodes.
  Numbering communicators_{0};
  Numbering blocks_{0};
  Numbering streams_{kMainStream + 1};
  Numbering events_{kJoiningEvent + 1};
  std::string rows_;
  RankSteps steps_;
};

}  // namespace

absl::StatusOr<RankSteps> StepsOfRank(const RankPlan& plan, const StepSetting& setting,
                                      const WindowLayout& windows) {
  return StepWriter(plan, setting, windows).Write();
}

}  // namespace commreplay
