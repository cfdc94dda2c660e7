#include "replay/backends/nccl/nccl_backend.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "replay/backends/nccl/calls/connected_plan.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "replay/backends/nccl/data_staging.h"
#include "replay/backends/nccl/node_events.h"
#include "replay/backends/nccl/runtime/gpu_clock.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr std::chrono::milliseconds kErrorPollInterval(1);

class NcclBackend final : public Backend {
 public:
  NcclBackend(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl, const GpuOptions& options,
              Coordinator& coordinator)
      : gpu_(std::move(gpu)), options_(options), calls_(gpu_, nccl, options, coordinator) {}

  ~NcclBackend() override {
    if (!unfinished_ && !calls_.failed_to_connect()) return;
    // Kernels may be waiting for a peer, and an orderly end would wait for them.
    if (staging_ != nullptr) staging_.release()->Cancel();
    calls_.Abort();
    gpu_->Abandon();
  }

  absl::Status Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                       Notes& notes) override {
    plan_ = &plan;
    fabrics_.assign(fabrics.begin(), fabrics.end());
    return calls_.Prepare(plan, fabrics, notes, [&] { return PrepareAlone(notes); });
  }

  absl::Status ResetBuffers() override {
    CR_RETURN_IF_ERROR(calls_.ZeroBuffers(reset_stream_));
    return RecordAndAwait(*gpu_, reset_done_, reset_stream_);
  }

  absl::Status BeginPass(Clock::time_point origin, DataHooks* hooks) override {
    origin_ = origin;
    verifying_ = hooks != nullptr;
    if (verifying_ && staging_ == nullptr) {
      auto staging = std::make_unique<DataStaging>(*gpu_, *plan_, calls_.abilities());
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
    return Guarded(calls_.AsyncError());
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
    CR_RETURN_IF_ERROR(Guarded(calls_.AsyncError()));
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
    BackendInfo info = calls_.Info();
    info.device = gpu_->facts().name;
    info.driver_version = gpu_->facts().driver_version;
    info.bus_id = gpu_->facts().bus_id;
    info.bound_cores = gpu_->facts().bound_cores;
    info.timing_floor = timing_floor_;
    info.call_timer = "events";
    return info;
  }

 private:
  bool Serves(Fabric fabric) const { return IsAmong(fabric, fabrics_); }

  absl::Status PrepareAlone(Notes& notes) {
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
    const DataStaging::Place place{node.call, node.lane, stream, calls_.arena(call.arena)};
    if (verifying_) CR_RETURN_IF_ERROR(staging_->QueueInputs(place));
    if (events.previous_call_node != kNoIndex) {
      CR_RETURN_IF_ERROR(gpu_->WaitFor(*events_[events.previous_call_node].end, stream));
    }
    CR_RETURN_IF_ERROR(gpu_->Record(*events.start, stream));
    CR_RETURN_IF_ERROR(calls_.Issue(node.call, stream));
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
  const GpuOptions options_;
  ConnectedPlan calls_;

  const RankPlan* plan_ = nullptr;
  std::vector<Fabric> fabrics_;
  // Indexed as in the plan.
  std::vector<GpuStream> streams_;
  std::vector<NodeEvents> events_;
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

std::unique_ptr<Backend> NewNcclBackend(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl,
                                        const GpuOptions& options, Coordinator& coordinator) {
  return std::make_unique<NcclBackend>(std::move(gpu), nccl, options, coordinator);
}

}  // namespace commreplay
