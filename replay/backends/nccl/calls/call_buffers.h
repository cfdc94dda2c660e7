#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_CALL_BUFFERS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_CALL_BUFFERS_H_

#include <memory>
#include <optional>
#include <span>
#include <vector>
#include "absl/status/statusor.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/nccl/calls/buffer_places.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/coordinator/coordinator.h"
#include "replay/plan/rank_plan.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// NCCL's symmetric kernels find a peer's buffer at their own offset in the peer's window. Arenas
// differ between ranks, so each communicator gets a window that its members lay out alike.
struct WindowLayout {
  // By index into RankPlan::communicators. 0 where there is no window.
  std::vector<Bytes> sizes;
  // By index into RankPlan::calls: where its buffers start in its communicator's window. Absent for
  // sends and receives, and for a call whose members place their buffers differently.
  std::vector<std::optional<Bytes>> offsets;
};

// All ranks call it together.
absl::StatusOr<WindowLayout> AgreeOnWindows(Coordinator& coordinator, const RankPlan& plan,
                                            std::span<const Fabric> fabrics);

// The GPU memory of a rank's calls. It outlives the communicators that it is registered with.
class CallBuffers {
 public:
  CallBuffers(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl, Registration registration)
      : gpu_(std::move(gpu)), nccl_(nccl), registration_(registration) {}
  CallBuffers(const CallBuffers&) = delete;
  CallBuffers& operator=(const CallBuffers&) = delete;
  ~CallBuffers();

  // `windows` is empty unless the registration is by windows.
  absl::Status Allocate(const RankPlan& plan, std::span<const Fabric> fabrics,
                        const WindowLayout& windows, Notes& notes);

  // Where the offsets of a call count from.
  GpuAddress of_call(int32_t call) const {
    return places_.blocks[places_.of_calls[call].block].address + places_.of_calls[call].offset;
  }
  bool InWindow(int32_t call) const {
    return places_.blocks[places_.of_calls[call].block].is_window;
  }
  // What to register with a communicator.
  std::vector<NcclBuffer> ToRegister(int32_t communicator) const;

  absl::Status Zero(GpuStream stream);
  // Leaves the freeing to the end of the process, for when kernels may never finish.
  void Abandon() { from_library_.clear(); }

 private:
  absl::Status AllocateBlocks();

  const std::shared_ptr<Gpu> gpu_;
  const NcclLibrary nccl_;
  const Registration registration_;

  BufferPlaces places_;
  std::vector<GpuAddress> from_library_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_CALL_BUFFERS_H_
