#include "replay/backends/nccl/nccl_backend.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "replay/backends/nccl/agreement.h"
#include "replay/backends/nccl/communicators.h"
#include "replay/backends/nccl/data_staging.h"
#include "replay/backends/nccl/fabrics.h"
#include "replay/backends/nccl/gpu.h"
#include "replay/backends/nccl/gpu_clock.h"
#include "replay/backends/nccl/lowering.h"
#include "replay/backends/nccl/nccl_library.h"
#include "replay/backends/nccl/node_events.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr std::chrono::milliseconds kErrorPollInterval(1);

class NcclBackend final : public Backend {
 public:
  NcclBackend(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl, Coordinator& coordinator)
      : gpu_(std::move(gpu)), nccl_(nccl), coordinator_(coordinator), communicators_(gpu_, nccl) {}

  ~NcclBackend() override {
    if (!unfinished_) return;
    // Kernels may be waiting for a peer, and an orderly end would wait for them.
    if (staging_ != nullptr) staging_.release()->Cancel();
    communicators_.Abort();
    gpu_->Abandon();
  }

  absl::Status Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                       Notes& notes) override {
    plan_ = &plan;
    fabrics_.assign(fabrics.begin(), fabrics.end());
    CR_ASSIGN_OR_RETURN(const JobFacts job, SurveyRanks(coordinator_, gpu_->facts(), nccl_,
                                                        UnevenCommunicators(), notes));
    CR_RETURN_IF_ERROR(CheckTransferOrder(coordinator_, plan, fabrics));
    abilities_ = {nccl_.features(), job.lowest_capability};
    CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, PrepareAlone(job, notes)).status());
    unfinished_ = true;
    CR_RETURN_IF_ERROR(communicators_.Connect(plan, fabrics, calls_, coordinator_));
    unfinished_ = false;
    return absl::OkStatus();
  }

  absl::Status ResetBuffers() override {
    for (size_t index = 0; index < arenas_.size(); ++index) {
      const Arena& arena = plan_->arenas[index];
      if (!Serves(arena.fabric)) continue;
      CR_RETURN_IF_ERROR(gpu_->Fill(arenas_[index], std::byte{0}, arena.size, reset_stream_));
    }
    CR_RETURN_IF_ERROR(gpu_->Fill(barrier_buffers_, std::byte{0},
                                  BarrierOffset(plan_->communicators.size()), reset_stream_));
    return RecordAndAwait(*gpu_, reset_done_, reset_stream_);
  }

  absl::Status BeginPass(Clock::time_point origin, DataHooks* hooks) override {
    origin_ = origin;
    verifying_ = hooks != nullptr;
    if (verifying_ && staging_ == nullptr) {
      auto staging = std::make_unique<DataStaging>(*gpu_, *plan_, abilities_);
      CR_RETURN_IF_ERROR(staging->AllocateBuffers(fabrics_));
      staging_ = std::move(staging);
    }
    if (verifying_) staging_->BeginPass(*hooks);
    CR_ASSIGN_OR_RETURN(landmark_, clock_->TakeLandmark());
    if (needs_mark_) {
      CR_ASSIGN_OR_RETURN(marked_at_, clock_->Mark(landmark_));
    }
    unfinished_ = true;
    return absl::OkStatus();
  }

  absl::Status Submit(int32_t node, Clock::time_point /*issued*/) override {
    return Guarded(Queue(node), node);
  }

  absl::Status Progress() override {
    const Clock::time_point now = Clock::now();
    if (now < next_error_poll_) return absl::OkStatus();
    next_error_poll_ = now + kErrorPollInterval;
    return Guarded(communicators_.AsyncError());
  }

  absl::StatusOr<std::optional<Clock::time_point>> FinishedAt(int32_t node) override {
    const GpuEvent end = events_[node].end.value();
    const absl::StatusOr<bool> happened = gpu_->HasHappened(end);
    CR_RETURN_IF_ERROR(Guarded(happened.status(), node));
    if (!*happened) return std::nullopt;
    const absl::StatusOr<Nanos> offset = gpu_->TimeBetween(landmark_.event, end);
    CR_RETURN_IF_ERROR(Guarded(offset.status(), node));
    return std::min(landmark_.time + *offset, Clock::now());
  }

  absl::Status EndPass(std::span<TimeSpan> spans) override {
    // A kernel that NCCL gave up on ends like any other, and its time must not be reported.
    CR_RETURN_IF_ERROR(Guarded(communicators_.AsyncError()));
    std::ranges::fill(lane_landmarks_, landmark_);
    for (size_t node = 0; node < events_.size(); ++node) {
      if (!events_[node].end_is_timed) continue;
      CR_ASSIGN_OR_RETURN(spans[node],
                          ReadSpan(events_[node], lane_landmarks_[plan_->nodes[node].lane]));
    }
    unfinished_ = false;
    return absl::OkStatus();
  }

  BackendInfo Info() const override {
    return {.name = "nccl",
            .library_path = nccl_.path(),
            .library_version = nccl_.features().release.Text(),
            .device = gpu_->facts().name,
            .driver_version = gpu_->facts().driver_version,
            .is_double = nccl_.is_double(),
            .timing_floor = timing_floor_};
  }

 private:
  static Bytes BarrierOffset(size_t communicator) {
    return kArenaAlignment * static_cast<int64_t>(communicator);
  }

  bool Serves(Fabric fabric) const { return IsAmong(fabric, fabrics_); }

  std::set<int32_t> UnevenCommunicators() const {
    std::set<int32_t> ids;
    for (const PlannedCall& call : plan_->calls) {
      const PlannedCommunicator& communicator = plan_->communicators[call.communicator];
      if (HasUnevenAllToAll(call, communicator.size())) ids.insert(communicator.id);
    }
    return ids;
  }

  absl::Status PrepareAlone(const JobFacts& job, Notes& notes) {
    CR_RETURN_IF_ERROR(AllocateBuffers());
    CR_RETURN_IF_ERROR(LowerCalls(job, notes));
    CR_RETURN_IF_ERROR(CreateLanes(notes));
    CR_ASSIGN_OR_RETURN(events_, CreateNodeEvents(*gpu_, *plan_, fabrics_));
    CR_ASSIGN_OR_RETURN(reset_stream_, gpu_->CreateStream());
    CR_ASSIGN_OR_RETURN(reset_done_, gpu_->CreateEvent(EventUse::kOrdering));
    CR_ASSIGN_OR_RETURN(clock_, GpuClock::Create(*gpu_));
    CR_ASSIGN_OR_RETURN(timing_floor_, clock_->MeasureFloor());
    needs_mark_ = std::ranges::any_of(plan_->nodes, [](const PlanNode& node) {
      return node.action == PlanNode::Action::kUntil && node.lane != kHostLane;
    });
    return absl::OkStatus();
  }

  absl::Status AllocateBuffers() {
    Bytes needed(0);
    for (const Arena& arena : plan_->arenas) needed += Serves(arena.fabric) ? arena.size : Bytes(0);
    CR_ASSIGN_OR_RETURN(const Bytes free, gpu_->FreeMemory());
    const absl::Status no_room = InputError(
        "the buffers need {} but the {} at {} has {} free; end what else runs on it, or use a GPU "
        "with more memory",
        FormatBytes(needed), gpu_->facts().name, gpu_->facts().bus_id, FormatBytes(free));
    if (needed > free) return no_room;
    arenas_.resize(plan_->arenas.size());
    for (size_t index = 0; index < arenas_.size(); ++index) {
      if (!Serves(plan_->arenas[index].fabric)) continue;
      const absl::StatusOr<GpuAddress> block = gpu_->Allocate(plan_->arenas[index].size);
      if (!block.ok()) return IsInputError(block.status()) ? no_room : block.status();
      arenas_[index] = *block;
    }
    CR_ASSIGN_OR_RETURN(barrier_buffers_,
                        gpu_->Allocate(BarrierOffset(plan_->communicators.size())));
    return absl::OkStatus();
  }

  absl::Status LowerCalls(const JobFacts& job, Notes& notes) {
    calls_.resize(plan_->calls.size());
    for (int32_t index = 0; index < std::ssize(calls_); ++index) {
      const PlannedCall& call = plan_->calls[index];
      const PlannedCommunicator& communicator = plan_->communicators[call.communicator];
      if (!Serves(communicator.fabric)) continue;
      const CallSetting setting{
          .abilities = abilities_,
          .arena = arenas_[call.arena],
          .barrier_buffer = barrier_buffers_ + BarrierOffset(call.communicator),
          .uneven_communicator = job.uneven_communicators.contains(communicator.id)};
      absl::StatusOr<std::vector<NcclOp>> ops = LowerCall(call, communicator, setting, notes);
      if (!ops.ok()) return InContext(ops.status(), DescribeCall(*plan_, index));
      calls_[index] = *std::move(ops);
    }
    return absl::OkStatus();
  }

  absl::Status CreateLanes(Notes& notes) {
    streams_.resize(plan_->lanes.size());
    lane_landmarks_.resize(plan_->lanes.size());
    int count = 0;
    for (size_t lane = kHostLane + 1; lane < streams_.size(); ++lane) {
      if (!Serves(plan_->lanes[lane])) continue;
      CR_ASSIGN_OR_RETURN(streams_[lane], gpu_->CreateStream());
      ++count;
    }
    if (count > gpu_->facts().hardware_queues) {
      AddNote(notes, note_kind::kEnvironment,
              fmt::format("{} streams share {} (CUDA_DEVICE_MAX_CONNECTIONS), so some may wait for "
                          "each other where the graph has no edge",
                          count, Counted(gpu_->facts().hardware_queues, "hardware queue")));
    }
    return absl::OkStatus();
  }

  absl::Status Queue(int32_t index) {
    const PlanNode& node = plan_->nodes[index];
    const NodeEvents& events = events_[index];
    const GpuStream stream = streams_[node.lane];
    for (const int32_t earlier : node.after) {
      CR_RETURN_IF_ERROR(gpu_->WaitFor(events_[earlier].end.value(), stream));
    }
    if (node.action == PlanNode::Action::kCall) {
      CR_RETURN_IF_ERROR(QueueCall(node, events, stream));
    } else if (node.action == PlanNode::Action::kUntil) {
      CR_RETURN_IF_ERROR(gpu_->DelayUntil(origin_ + node.duration - marked_at_, stream));
    } else if (node.duration > Nanos(0)) {
      CR_RETURN_IF_ERROR(gpu_->Delay(node.duration, stream));
    }
    return events.end ? gpu_->Record(*events.end, stream) : absl::OkStatus();
  }

  absl::Status QueueCall(const PlanNode& node, const NodeEvents& events, GpuStream stream) {
    const PlannedCall& call = plan_->calls[node.call];
    const DataStaging::Place place{node.call, node.lane, stream, arenas_[call.arena]};
    if (verifying_) CR_RETURN_IF_ERROR(staging_->QueueInputs(place));
    if (events.previous_call_node != kNoIndex) {
      CR_RETURN_IF_ERROR(gpu_->WaitFor(*events_[events.previous_call_node].end, stream));
    }
    CR_RETURN_IF_ERROR(gpu_->Record(*events.start, stream));
    CR_RETURN_IF_ERROR(nccl_.Issue(calls_[node.call], communicators_[call.communicator], stream));
    return verifying_ ? staging_->QueueChecks(place) : absl::OkStatus();
  }

  absl::StatusOr<TimeSpan> ReadSpan(const NodeEvents& events, Landmark& landmark) {
    CR_ASSIGN_OR_RETURN(const Clock::time_point start,
                        TimeOf(*gpu_, events.start.value_or(*events.end), landmark));
    TimeSpan span{start - origin_, start - origin_};
    if (events.start) {
      CR_ASSIGN_OR_RETURN(const Nanos duration, gpu_->TimeBetween(*events.start, *events.end));
      span.end += duration;
    }
    return span;
  }

  // After a failure the caller may free its hooks, while callbacks are still queued.
  absl::Status Guarded(const absl::Status& status, int32_t node = kNoIndex) {
    if (status.ok()) return status;
    if (staging_ != nullptr) staging_->Cancel();
    if (node == kNoIndex || plan_->nodes[node].action != PlanNode::Action::kCall) return status;
    return InContext(status, DescribeCall(*plan_, plan_->nodes[node].call));
  }

  const std::shared_ptr<Gpu> gpu_;
  const NcclLibrary nccl_;
  Coordinator& coordinator_;
  Communicators communicators_;

  const RankPlan* plan_ = nullptr;
  std::vector<Fabric> fabrics_;
  Abilities abilities_;
  // Indexed as in the plan.
  std::vector<GpuAddress> arenas_;
  std::vector<GpuStream> streams_;
  std::vector<std::vector<NcclOp>> calls_;
  std::vector<NodeEvents> events_;
  GpuAddress barrier_buffers_{};
  GpuStream reset_stream_{};
  GpuEvent reset_done_{};
  std::optional<GpuClock> clock_;
  std::optional<Nanos> timing_floor_;
  bool needs_mark_ = false;
  std::unique_ptr<DataStaging> staging_;

  // Work may be on the GPU that will never finish.
  bool unfinished_ = false;
  bool verifying_ = false;
  Clock::time_point origin_;
  Clock::time_point marked_at_;
  Clock::time_point next_error_poll_;
  Landmark landmark_;
  std::vector<Landmark> lane_landmarks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateNcclBackend(const std::string& library,
                                                           Coordinator& coordinator) {
  // NCCL is opened first, so that a driver that it brings along is the one used. But a host
  // without a GPU is told of that, rather than that it lacks NCCL.
  const absl::StatusOr<NcclLibrary> nccl = NcclLibrary::Open(library);
  if (IsInputError(nccl.status())) return nccl.status();
  CR_ASSIGN_OR_RETURN(std::unique_ptr<Gpu> gpu, OpenCudaGpu(coordinator.local_rank()));
  CR_RETURN_IF_ERROR(nccl.status());
  if (nccl->is_double() != gpu->facts().is_double) {
    return InputError("only one of the CUDA driver and {} is a test double; use both or neither",
                      nccl->path());
  }
  return std::make_unique<NcclBackend>(std::move(gpu), *nccl, coordinator);
}

}  // namespace commreplay
