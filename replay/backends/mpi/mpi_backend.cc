#include "replay/backends/mpi/mpi_backend.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "replay/backends/mpi/call_clock.h"
#include "replay/backends/mpi/prepared_plan.h"
#include "replay/coordinator/mpi_library.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Time = Clock::time_point;

// Long work on buffers goes in parts of this size, so that the watchdog sees it move.
constexpr size_t kPartBytes = size_t{16} << 20;
constexpr Nanos kMpiLeadTime = std::chrono::microseconds(5);
constexpr Time kUnfinished = Time::max();

template <typename Visit>
void ForEachPart(std::span<std::byte> data, Visit visit) {
  for (size_t at = 0; at < data.size(); at += kPartBytes) {
    visit(Bytes(static_cast<int64_t>(at)),
          data.subspan(at, std::min(kPartBytes, data.size() - at)));
  }
}

Nanos MeasureTimingFloor(mpi::CallClock& clock) {
  std::array<Nanos, 101> readings;
  for (Nanos& reading : readings) {
    const Time start = clock.Start();
    reading = clock.End() - start;
  }
  std::ranges::sort(readings);
  return readings[readings.size() / 2];
}

// MPI has no streams and makes no progress by itself, so each lane is a queue that polling moves.
// A delay is only arithmetic: it sets the time for which the next call waits.
class MpiBackend final : public Backend {
 public:
  MpiBackend(ControlPlane& world, CallBoard& board, Elements count_limit)
      : world_(world), board_(board), count_limit_(count_limit) {}

  absl::Status Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                       Notes& notes) override {
    plan_ = &plan;
    CR_RETURN_IF_ERROR(
        prepared_.emplace(plan, fabrics).Create(world_, count_limit_, board_, notes));
    lanes_.resize(plan.lanes.size());
    busy_lanes_.reserve(lanes_.size());
    nodes_.resize(plan.nodes.size());
    calls_started_.assign(plan.communicators.size(), 0);
    for (int32_t index = 0; index < plan.nodes.size(); ++index) {
      const PlanNode& node = plan.nodes[index];
      if (node.lane == kHostLane || !prepared_->Covers(plan.lanes[node.lane])) continue;
      Lane& lane = lanes_[node.lane];
      lane.nodes.push_back(index);
      if (node.action != PlanNode::Action::kCall) continue;
      const PlannedCall& call = plan.calls[node.call];
      nodes_[index] = {.communicator = call.communicator,
                       .turn = calls_started_[call.communicator]++,
                       .blocking = call.blocking};
      const size_t transfers = prepared_->call(node.call).transfers.size();
      lane.requests.resize(std::max(lane.requests.size(), transfers), MPI_REQUEST_NULL);
    }
    timing_floor_ = MeasureTimingFloor(clock_);
    return absl::OkStatus();
  }

  bool MarksOwnCalls() const override { return true; }
  Nanos LeadTime() const override { return kMpiLeadTime; }

  absl::Status ResetBuffers() override {
    Overwrite(prepared_->memory(), std::byte{0});
    return absl::OkStatus();
  }

  absl::Status BeginIteration(Time origin, DataHooks* hooks) override {
    origin_ = origin;
    hooks_ = hooks;
    wake_at_ = Time::max();
    for (Lane& lane : lanes_) {
      lane.submitted = lane.finished = 0;
      lane.free_at = origin;
    }
    for (NodeState& node : nodes_) node.end = kUnfinished;
    std::ranges::fill(calls_started_, 0);
    return absl::OkStatus();
  }

  [[gnu::flatten]] absl::Status Submit(int32_t node, Time issued) override {
    nodes_[node].issued = issued;
    Lane& lane = lanes_[plan_->nodes[node].lane];
    const bool was_idle = lane.submitted++ == lane.finished;
    // A blocking call has no other to take turns with, and mostly ends here.
    if (busy_lanes_.empty()) {
      if (const int code = Advance(lane, node); code != MPI_SUCCESS) return Failure(code, lane);
      if (lane.finished == lane.submitted) return absl::OkStatus();
    }
    if (was_idle) busy_lanes_.push_back(&lane);
    return Progress();
  }

  [[gnu::noinline]] absl::Status Progress() override {
    do {
      moved_ = false;
      wake_at_ = Time::max();
      for (Lane* lane : busy_lanes_) {
        const int code = Advance(*lane, lane->nodes[lane->finished]);
        if (code != MPI_SUCCESS) return Failure(code, *lane);
      }
      if (moved_) {
        std::erase_if(busy_lanes_, [](Lane* lane) { return lane->finished == lane->submitted; });
      }
    } while (moved_ && !busy_lanes_.empty());
    return absl::OkStatus();
  }

  Time IdleUntil() const override { return wake_at_; }

  absl::StatusOr<std::optional<Time>> FinishedAt(int32_t node) override {
    const Time end = nodes_[node].end;
    return end == kUnfinished ? std::nullopt : std::optional(end);
  }

  absl::Status EndIteration(std::span<TimeSpan> spans) override {
    for (const Lane& lane : lanes_) {
      for (const int32_t node : lane.nodes) {
        spans[node] = {nodes_[node].start - origin_, nodes_[node].end - origin_};
      }
    }
    return absl::OkStatus();
  }

  BackendInfo Info() const override {
    return {.name = "mpi",
            .library_path = MpiLibraryPath().string(),
            .library_version = MpiLibraryVersion(),
            .timing_floor = timing_floor_,
            .call_timer = "host"};
  }

 private:
  struct NodeState {
    Time issued;
    Time start;
    Time end = kUnfinished;
    // The rest is of a call, and spares an iteration the cache misses of looking it up.
    int32_t communicator = 0;
    // How many calls of its communicator start before it.
    int32_t turn = 0;
    bool blocking = false;
  };

  struct Lane {
    std::vector<int32_t> nodes;
    // How many of `nodes`.
    size_t submitted = 0;
    size_t finished = 0;
    Time free_at;
    // The first unfinished node is a call that has started, with these requests.
    bool in_flight = false;
    std::vector<MPI_Request> requests;
  };

  [[gnu::noinline]] absl::Status Failure(int code, const Lane& lane) const {
    return MpiFailure(code, DescribeCall(*plan_, plan_->nodes[lane.nodes[lane.finished]].call));
  }

  // Takes one step with the lane's first unfinished node, so that a lane of quick calls cannot hold
  // up the others.
  int Advance(Lane& lane, int32_t index) {
    const PlanNode& node = plan_->nodes[index];
    NodeState& state = nodes_[index];
    if (lane.in_flight) return TestCall(lane, node, state);
    Time ready = std::max(state.issued, lane.free_at);
    for (const int32_t earlier : node.after) ready = std::max(ready, nodes_[earlier].end);
    if (ready == kUnfinished) return MPI_SUCCESS;
    if (node.action == PlanNode::Action::kCall) {
      return MayStart(state, ready) ? StartCall(lane, node, state, ready) : MPI_SUCCESS;
    }
    state.start = ready;
    Finish(lane, state,
           node.action == PlanNode::Action::kUntil ? std::max(ready, origin_ + node.duration)
                                                   : ready + node.duration);
    return MPI_SUCCESS;
  }

  bool MayStart(const NodeState& call, Time ready) {
    if (calls_started_[call.communicator] != call.turn) return false;
    // No other call needs the thread while a blocking one waits for its time.
    const Time due = call.blocking ? ready - kMpiLeadTime : ready;
    if (due > now_) now_ = clock_.Start();
    if (due > now_) wake_at_ = std::min(wake_at_, due);
    return due <= now_;
  }

  int StartCall(Lane& lane, const PlanNode& node, NodeState& state, Time ready) {
    ++calls_started_[state.communicator];
    moved_ = true;
    if (hooks_ != nullptr && plan_->calls[node.call].checked) FillBuffers(node.call);
    const mpi::MpiCall& call = prepared_->call(node.call);
    prepared_->Prefetch(node.call + 1);
    do {
      state.start = clock_.Start();
    } while (state.start < ready);
    if (!state.blocking) {
      lane.in_flight = true;
      return call.Start(lane.requests.data());
    }
    const int code = call.Run(lane.requests.data());
    if (code == MPI_SUCCESS) FinishCall(lane, node, state);
    return code;
  }

  int TestCall(Lane& lane, const PlanNode& node, NodeState& state) {
    bool finished = false;
    const int code = prepared_->call(node.call).Test(lane.requests.data(), finished);
    if (finished) {
      lane.in_flight = false;
      FinishCall(lane, node, state);
    } else {
      wake_at_ = Time::min();
    }
    return code;
  }

  void FinishCall(Lane& lane, const PlanNode& node, NodeState& state) {
    now_ = clock_.End();
    if (hooks_ != nullptr && plan_->calls[node.call].checked) CheckOutputs(node.call);
    board_.FinishCalls(node.lane, 1);
    Finish(lane, state, now_);
  }

  void Finish(Lane& lane, NodeState& state, Time end) {
    state.end = lane.free_at = end;
    ++lane.finished;
    moved_ = true;
  }

  std::span<std::byte> Buffer(int32_t call, Bytes offset, Bytes size) const {
    return {prepared_->arena(plan_->calls[call].arena) + offset.value(),
            static_cast<size_t>(size.value())};
  }

  void Overwrite(std::span<std::byte> data, std::byte value) {
    ForEachPart(data, [&](Bytes /*at*/, std::span<std::byte> part) {
      std::memset(part.data(), static_cast<int>(value), part.size());
      board_.Beat();
    });
  }

  [[gnu::noinline]] void FillBuffers(int32_t call) {
    const auto& ops = plan_->calls[call].ops;
    for (const PlannedOp& op : ops) {
      Overwrite(Buffer(call, op.output_offset, op.op.output_bytes()), kUnwrittenByte);
    }
    for (int32_t op = 0; op < ops.size(); ++op) {
      ForEachPart(Buffer(call, ops[op].input_offset, ops[op].op.input_bytes()),
                  [&](Bytes at, std::span<std::byte> part) { hooks_->Fill(call, op, at, part); });
    }
  }

  [[gnu::noinline]] void CheckOutputs(int32_t call) {
    const auto& ops = plan_->calls[call].ops;
    for (int32_t op = 0; op < ops.size(); ++op) {
      ForEachPart(Buffer(call, ops[op].output_offset, ops[op].op.output_bytes()),
                  [&](Bytes at, std::span<std::byte> part) { hooks_->Check(call, op, at, part); });
    }
  }

  ControlPlane& world_;
  CallBoard& board_;
  const Elements count_limit_;
  const RankPlan* plan_ = nullptr;
  std::optional<mpi::PreparedPlan> prepared_;
  std::optional<Nanos> timing_floor_;

  // Indexed as in the plan.
  std::vector<Lane> lanes_;
  std::vector<NodeState> nodes_;
  std::vector<int32_t> calls_started_;

  // The lanes with unfinished nodes.
  std::vector<Lane*> busy_lanes_;
  DataHooks* hooks_ = nullptr;
  Time origin_;
  mpi::CallClock clock_;
  // Its last reading.
  Time now_;
  Time wake_at_ = Time::max();
  // Some node started or finished in this round of Progress.
  bool moved_ = false;
};

}  // namespace

std::unique_ptr<Backend> CreateMpiBackend(ControlPlane& world, CallBoard& board,
                                          Elements count_limit) {
  return std::make_unique<MpiBackend>(world, board, count_limit);
}

}  // namespace commreplay
