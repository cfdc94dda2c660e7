#include "replay/backends/nccl/nccl_backend.h"
#include <algorithm>
#include <optional>
#include <vector>
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/gpu/gpu_clock.h"
#include "replay/backends/nccl/calls/connected_plan.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/backends/nccl/calls/rank_facts.h"
#include "replay/backends/nccl/data_staging.h"
#include "replay/backends/nccl/iteration_graphs.h"
#include "replay/backends/nccl/node_queue.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr std::chrono::milliseconds kErrorPollInterval(1);

class NcclBackend final : public Backend {
 public:
  NcclBackend(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl, const GpuOptions& options,
              Coordinator& coordinator, const std::function<void()>& on_progress)
      : gpu_(std::move(gpu)),
        options_(options),
        release_(nccl.features().release),
        coordinator_(coordinator),
        on_progress_(on_progress),
        calls_(gpu_, nccl, options, coordinator, on_progress) {}

  ~NcclBackend() override {
    // NCCL waits for them as it ends a communicator.
    verifying_graphs_.reset();
    graphs_.reset();
    if (!unfinished_ && !calls_.failed_to_connect()) return;
    // Kernels may be waiting for a peer, and an orderly end would wait for them.
    if (staging_ != nullptr) staging_.release()->Cancel();
    calls_.Abort();
    gpu_->Abandon();
  }

  absl::Status Prepare(const RankPlan& plan, std::span<const Fabric> fabrics,
                       Notes& notes) override {
    plan_ = &plan;
    notes_ = &notes;
    fabrics_.assign(fabrics.begin(), fabrics.end());
    CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, CheckOptions()));
    std::optional<GapLoad> load;
    if (options_.gap_work == GapWork::kLoad) {
      CR_ASSIGN_OR_RETURN(load, GapLoad::Calibrate(*gpu_, coordinator_, notes));
      on_progress_();
    }
    timer_.emplace(options_, plan, fabrics_, coordinator_, notes);
    queue_.emplace(*gpu_, plan, fabrics_, options_, calls_, *timer_, load);
    CR_RETURN_IF_ERROR(calls_.Prepare(plan, fabrics, notes, [&] { return PrepareAlone(notes); }));
    CR_RETURN_IF_ERROR(timer_->Start(calls_.Info()));
    on_progress_();
    CR_RETURN_IF_ERROR(PoolOutcomes(coordinator_, queue_->CalibrateDelays(*clock_, notes)));
    on_progress_();
    if (plan.job_uses_graphs) NoteGraphsOfJob(notes);
    if (!options_.cuda_graph) return absl::OkStatus();
    NoteHostGaps(notes);
    return PoolOutcomes(coordinator_, Capture(graphs_, nullptr));
  }

  bool PlaysHostLane() const override { return options_.cuda_graph; }

  absl::Status UseRuleSet(int32_t set) override {
    CR_RETURN_IF_ERROR(calls_.rule_sets().Use(set));
    // A graph keeps the choices that were made as it was captured.
    return options_.cuda_graph ? Capture(graphs_, nullptr) : absl::OkStatus();
  }

  absl::Status ResetBuffers() override {
    CR_RETURN_IF_ERROR(calls_.ZeroBuffers(reset_stream_));
    CR_RETURN_IF_ERROR(timer_->Prime(*gpu_, reset_stream_));
    return RecordAndAwait(*gpu_, reset_done_, reset_stream_);
  }

  absl::Status BeginIteration(Clock::time_point origin, DataHooks* hooks) override {
    origin_ = origin;
    verifying_ = hooks != nullptr;
    if (verifying_) CR_RETURN_IF_ERROR(Guarded(BeginVerifying(*hooks)));
    CR_ASSIGN_OR_RETURN(landmark_, clock_->TakeLandmark());
    if (needs_mark_) CR_RETURN_IF_ERROR(clock_->SetMark(origin, landmark_));
    CR_RETURN_IF_ERROR(timer_->BeginIteration(origin));
    unfinished_ = true;
    return absl::OkStatus();
  }

  absl::Status Submit(int32_t node, Clock::time_point /*issued*/) override {
    if (options_.cuda_graph) return Guarded(CurrentGraphs().Reach(node));
    return Guarded(queue_->Queue(node, 0, verifying_ ? staging_.get() : nullptr), node);
  }

  absl::Status Progress() override {
    const Clock::time_point now = Clock::now();
    if (now < next_error_poll_) return absl::OkStatus();
    next_error_poll_ = now + kErrorPollInterval;
    return Guarded(calls_.AsyncError());
  }

  absl::StatusOr<std::optional<Clock::time_point>> FinishedAt(int32_t node) override {
    const NodeEvents& events = queue_->events()[node];
    const GpuEvent end = options_.cuda_graph ? CurrentGraphs().WitnessOf(node) : events.end.value();
    const absl::StatusOr<bool> happened = gpu_->HasHappened(end);
    CR_RETURN_IF_ERROR(Guarded(happened.status(), node));
    if (!*happened) return std::nullopt;
    if (!options_.cuda_graph && !events.end_is_timed) return Clock::now();
    const absl::StatusOr<Nanos> offset = gpu_->TimeBetween(landmark_.event, end);
    CR_RETURN_IF_ERROR(Guarded(offset.status(), node));
    return std::min(landmark_.time + *offset, Clock::now());
  }

  absl::Status EndIteration(std::span<TimeSpan> spans) override {
    // A kernel that NCCL gave up on ends like any other, and its time must not be reported.
    CR_RETURN_IF_ERROR(Guarded(calls_.AsyncError()));
    std::ranges::fill(lane_landmarks_, landmark_);
    const std::span<const NodeEvents> events = queue_->events();
    for (size_t node = 0; node < events.size(); ++node) {
      if (!events[node].end_is_timed) continue;
      CR_ASSIGN_OR_RETURN(spans[node],
                          ReadSpan(events[node], lane_landmarks_[plan_->nodes[node].lane]));
    }
    unfinished_ = false;
    verifying_graphs_.reset();
    const bool had_cupti = timer_->uses_cupti();
    CR_ASSIGN_OR_RETURN(const bool needs_other_events, timer_->EndIteration(spans));
    if (had_cupti && !timer_->uses_cupti()) {
      CR_RETURN_IF_ERROR(queue_->CalibrateDelays(*clock_, *notes_));
    }
    return needs_other_events ? queue_->CreateEvents() : absl::OkStatus();
  }

  BackendInfo Info() const override {
    BackendInfo info = calls_.Info();
    info.device = gpu_->facts().name;
    info.driver_version = gpu_->facts().driver_version;
    info.bus_id = gpu_->facts().bus_id;
    info.bound_cores = gpu_->facts().bound_cores;
    if (timer_) info.call_timer = timer_->Name();
    if (info.call_timer == "events") info.timing_floor = timing_floor_;
    return info;
  }

 private:
  void NoteGraphsOfJob(Notes& notes) const {
    if (options_.cuda_graph) {
      AddNote(notes, NoteCode::kReplayedAsGraph,
              "The job launched calls in CUDA graphs, so an iteration is replayed as one; "
              "--no-cuda-graph issues the calls one by one.");
    } else if (options_.follow_graphs) {
      AddNote(notes, NoteCode::kGraphNotReplayed,
              fmt::format(
                  "The job launched calls in CUDA graphs, but they are issued one by one, "
                  "because {}.",
                  plan_->job_uses_hosts
                      ? "a graph cannot hold its CPU groups; choose its GPU groups with --groups"
                      : "CUPTI cannot time the calls of a graph"));
    }
  }

  absl::Status CheckOptions() const {
    CR_RETURN_IF_ERROR(CallTimer::CheckOptions(options_));
    return options_.cuda_graph ? CheckCapturable(*plan_, fabrics_, release_) : absl::OkStatus();
  }

  absl::Status PrepareAlone(Notes& notes) {
    on_progress_();
    CR_RETURN_IF_ERROR(queue_->CreateStreams(notes));
    CR_RETURN_IF_ERROR(queue_->CreateEvents());
    lane_landmarks_.resize(plan_->lanes.size());
    CR_ASSIGN_OR_RETURN(reset_stream_, gpu_->CreateStream());
    CR_ASSIGN_OR_RETURN(reset_done_, gpu_->CreateEvent(EventUse::kOrdering));
    CR_ASSIGN_OR_RETURN(clock_, GpuClock::Create(*gpu_));
    CR_ASSIGN_OR_RETURN(timing_floor_, clock_->MeasureFloor());
    needs_mark_ = std::ranges::any_of(plan_->nodes, [&](const PlanNode& node) {
      return node.action == PlanNode::Action::kUntil && (node.lane != kHostLane || PlaysHostLane());
    });
    return absl::OkStatus();
  }

  void NoteHostGaps(Notes& notes) const {
    const bool has_host_gaps = std::ranges::any_of(plan_->nodes, [](const PlanNode& node) {
      return node.lane == kHostLane && node.duration > Nanos(0);
    });
    if (!has_host_gaps) return;
    AddNote(notes, NoteCode::kGapsInGraph,
            "the host's recorded gaps ran as delays inside the CUDA graph, so the step still has "
            "the launch time that a graph would save the job");
  }

  absl::Status BeginVerifying(DataHooks& hooks) {
    if (staging_ == nullptr) {
      auto staging = std::make_unique<DataStaging>(*gpu_, *plan_, calls_.abilities());
      CR_RETURN_IF_ERROR(staging->AllocateBuffers(fabrics_));
      staging_ = std::move(staging);
    }
    staging_->BeginIteration(hooks);
    return options_.cuda_graph ? Capture(verifying_graphs_, staging_.get()) : absl::OkStatus();
  }

  absl::Status Capture(std::optional<IterationGraphs>& graphs, DataStaging* staging) {
    if (!graphs) graphs.emplace(*gpu_, *plan_, queue_->streams());
    const absl::Status status = graphs->Capture(queue_->events(), [&](int32_t node, int32_t first) {
      on_progress_();
      return Guarded(queue_->Queue(node, first, staging), node);
    });
    return status.ok() ? status : InContext(status, "capturing the CUDA graph");
  }

  IterationGraphs& CurrentGraphs() { return verifying_ ? *verifying_graphs_ : *graphs_; }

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
  const NcclRelease release_;
  Coordinator& coordinator_;
  const std::function<void()> on_progress_;
  ConnectedPlan calls_;

  const RankPlan* plan_ = nullptr;
  Notes* notes_ = nullptr;
  std::vector<Fabric> fabrics_;
  std::optional<CallTimer> timer_;
  std::optional<NodeQueue> queue_;
  std::optional<IterationGraphs> graphs_;
  // The same, with the uploads and downloads of a verifying iteration.
  std::optional<IterationGraphs> verifying_graphs_;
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
  Clock::time_point next_error_poll_;
  Landmark landmark_;
  std::vector<Landmark> lane_landmarks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> OpenNcclBackend(const GpuOptions& options,
                                                         Coordinator& coordinator,
                                                         const std::function<void()>& on_progress) {
  // NCCL is opened first, so that a driver that it brings along is the one used. But a host
  // without a GPU is told of that, rather than that it lacks NCCL.
  const absl::StatusOr<NcclLibrary> nccl = NcclLibrary::Open(options.library, options.vendor);
  if (IsInputError(nccl.status())) return nccl.status();
  on_progress();
  CR_ASSIGN_OR_RETURN(std::unique_ptr<Gpu> gpu,
                      OpenGpu(options.vendor, coordinator.local_rank(), options.bind));
  CR_RETURN_IF_ERROR(nccl.status());
  if (nccl->is_mock() != gpu->facts().is_mock) {
    return InputError("only one of the GPU's runtime and {} is a mock; use both or neither",
                      nccl->path());
  }
  return std::make_unique<NcclBackend>(std::move(gpu), *nccl, options, coordinator, on_progress);
}

}  // namespace commreplay
