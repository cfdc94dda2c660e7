#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_GPU_CLOCK_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_GPU_CLOCK_H_

#include <array>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"
#include "replay/backends/gpu/gpu.h"

namespace commreplay {

// An event that has happened, and when.
struct Landmark {
  GpuEvent event{};
  Clock::time_point time;
};

// Relates the GPU's time to the host's. All calls need an idle GPU.
class GpuClock {
 public:
  // Also runs each of our kernels once: a first launch loads it, which can wait for other kernels.
  static absl::StatusOr<GpuClock> Create(Gpu& gpu);

  // The median, over `tries`, of what two events read around the work.
  absl::StatusOr<Nanos> Measure(int tries, absl::FunctionRef<absl::Status(GpuStream)> queue_work);

  // Likewise, for the work captured in a graph.
  absl::StatusOr<Nanos> MeasureInGraph(int tries,
                                       absl::FunctionRef<absl::Status(GpuStream)> queue_work);

  // What two events read around a kernel that does nothing.
  absl::StatusOr<Nanos> MeasureFloor();

  // Valid until the next call. Its time is late by what it takes the host to see an event.
  absl::StatusOr<Landmark> TakeLandmark();

  // Makes `time` the mark that Gpu::DelayUntil counts from.
  absl::Status SetMark(Clock::time_point time, const Landmark& landmark);

 private:
  explicit GpuClock(Gpu& gpu) : gpu_(&gpu) {}

  Gpu* gpu_;
  GpuStream stream_{};
  std::array<GpuEvent, 4> candidates_{};
  GpuEvent before_{};
  GpuEvent after_{};
};

// When `event` happened. Give it the events of a stream in order: it moves `landmark` along, so
// that the few digits of Gpu::TimeBetween are always spent on a short interval.
absl::StatusOr<Clock::time_point> TimeOf(Gpu& gpu, GpuEvent event, Landmark& landmark);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_GPU_CLOCK_H_
