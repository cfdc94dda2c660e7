#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_GAP_LOAD_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_GAP_LOAD_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/coordinator/coordinator.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// Fills gaps with as much work as an otherwise idle GPU does in their time. The work comes in
// rounds, each of one tile for every block that the GPU can hold.
class GapLoad {
 public:
  // Of one gap. Many more would fill the stream's queue, and block the host.
  static constexpr int64_t kMostKernels = 64;

  // All ranks call it together, before they communicate. Those that share a GPU take turns.
  static absl::StatusOr<GapLoad> Calibrate(Gpu& gpu, Coordinator& coordinator, Notes& notes);

  // False for a gap too short for a load.
  bool Fills(Nanos duration) const;
  absl::Status Queue(Nanos duration, GpuStream stream);

 private:
  explicit GapLoad(Gpu& gpu) : gpu_(&gpu) {}

  absl::Status CalibrateAlone();
  absl::Status QueueRounds(int64_t rounds, GpuStream stream);
  absl::Status QueueKernel(int64_t rounds, GpuStream stream);
  int64_t RoundsIn(Nanos duration) const;

  Gpu* gpu_;
  GpuAddress scratch_{};
  // Each load starts where the last ended, so that short ones do not live in the cache.
  int64_t next_tile_ = 0;
  std::chrono::duration<double, std::nano> round_time_{0};
  // The largest relative error of the trial loads.
  double error_ = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_GAP_LOAD_H_
