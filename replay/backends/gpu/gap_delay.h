#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_GAP_DELAY_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_GAP_DELAY_H_

#include "absl/status/statusor.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/gpu/gpu_clock.h"

namespace commreplay {

// Fills gaps with the delay kernel. A stream also spends time between two kernels, which would add
// up over a step, so each delay is asked for that much less.
class GapDelay {
 public:
  // A measurement beyond this may show a GPU that others use, and must not erase short gaps.
  static constexpr std::chrono::microseconds kLargestAllowance{5};

  explicit GapDelay(Gpu& gpu) : gpu_(&gpu) {}

  // Needs an idle GPU. Kernels follow each other sooner in a graph, and later under a profiler.
  absl::Status Calibrate(GpuClock& clock, bool in_graph);

  // Whether a kernel cost more than can be allowed for.
  bool runs_late() const { return excess_ > kLargestAllowance; }

  absl::Status Queue(Nanos duration, GpuStream stream) const;

 private:
  Gpu* gpu_;
  Nanos excess_{0};
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_GAP_DELAY_H_
