#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_NODE_EVENTS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_NODE_EVENTS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/nccl/runtime/gpu.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// Each event costs the stream some time, so a node has only those that something reads.
struct NodeEvents {
  // Only calls have one.
  std::optional<GpuEvent> start;
  std::optional<GpuEvent> end;
  bool end_is_timed = false;
  // The communicator's previous call, if that was on another lane. NCCL would wait for it anyway,
  // but after `start`, so that the wait would count as part of this call.
  int32_t previous_call_node = kNoIndex;
};

// By node. Empty for the nodes of the host lane and of other fabrics.
absl::StatusOr<std::vector<NodeEvents>> CreateNodeEvents(Gpu& gpu, const RankPlan& plan,
                                                         std::span<const Fabric> fabrics);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_NODE_EVENTS_H_
