#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_NODE_EVENTS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_NODE_EVENTS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// Each event costs the stream some time, so a node has only those that something reads.
struct NodeEvents {
  // Timed calls have one, and so has the first node of a step in a graph.
  std::optional<GpuEvent> start;
  // For the host to ask about.
  std::optional<GpuEvent> end;
  bool end_is_timed = false;
  // For other lanes to wait for. Outside a graph it is `end`.
  std::optional<GpuEvent> edge;
  // The communicator's previous call, if that was on another lane. NCCL would wait for it anyway,
  // but after `start`, so that the wait would count as part of this call.
  int32_t previous_call_node = kNoIndex;
};

struct EventNeeds {
  std::span<const Fabric> fabrics;
  // The host lane is then a stream like the others.
  bool in_graph = false;
  // By call: whether events time it.
  std::vector<bool> timed_calls;
};

// By node. Empty for those that are not on a stream.
absl::StatusOr<std::vector<NodeEvents>> CreateNodeEvents(Gpu& gpu, const RankPlan& plan,
                                                         const EventNeeds& needs);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_NODE_EVENTS_H_
