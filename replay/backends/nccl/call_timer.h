#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALL_TIMER_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALL_TIMER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"
#include "replay/backends/gpu/cupti_tracer.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/gpu_options.h"
#include "replay/coordinator/coordinator.h"

namespace commreplay {

// Decides what times each call, alike on all ranks, and gives the times that come from CUPTI.
//
// The first iteration is CUPTI's trial, which events time. It shows whether records arrive, and
// which calls launch no kernel. Those keep their events.
class CallTimer {
 public:
  // The references outlive it.
  CallTimer(const GpuOptions& options, const RankPlan& plan, std::span<const Fabric> fabrics,
            Coordinator& coordinator, Notes& notes);

  // Refuses CUPTI where it cannot be had whatever is installed.
  static absl::Status CheckOptions(const GpuOptions& options);

  // All ranks call Start and EndIteration together.
  absl::Status Start(const BackendInfo& library);
  // Before each iteration, on its thread. The first launch since CUPTI handed back its records
  // waits for a new buffer to be zeroed, so this makes that launch.
  absl::Status Prime(Gpu& gpu, GpuStream stream) const;
  absl::Status BeginIteration(Clock::time_point origin);
  // Overwrites, by node, the spans of the calls that CUPTI times. Returns whether `event_timed` has
  // changed.
  absl::StatusOr<bool> EndIteration(std::span<TimeSpan> spans);

  // Brackets the issuing of a call; see CuptiTracer.
  void AttributeTo(int32_t call) const {
    if (tracer_ != nullptr) CuptiTracer::AttributeTo(call);
  }

  // By call.
  const std::vector<bool>& event_timed() const { return event_timed_; }
  // See BackendInfo::call_timer.
  std::string Name() const;
  bool uses_cupti() const { return tracer_ != nullptr; }

 private:
  using KernelSpans = std::vector<std::optional<TimeSpan>>;

  absl::Status EndTrial(const absl::StatusOr<KernelSpans>& kernels);
  // Goes back to events, unless CUPTI was demanded.
  absl::Status GiveUp(const std::string& reason);

  const GpuOptions& options_;
  const RankPlan& plan_;
  Coordinator& coordinator_;
  Notes& notes_;
  // The nodes of this back end's calls.
  std::vector<int32_t> call_nodes_;
  std::vector<bool> event_timed_;
  std::unique_ptr<CuptiTracer> tracer_;
  bool on_trial_ = true;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALL_TIMER_H_
