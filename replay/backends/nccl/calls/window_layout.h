#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_WINDOW_LAYOUT_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_WINDOW_LAYOUT_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/coordinator/coordinator.h"
#include "replay/plan/rank_plan.h"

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

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_WINDOW_LAYOUT_H_
