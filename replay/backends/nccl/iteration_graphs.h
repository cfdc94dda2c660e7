#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_ITERATION_GRAPHS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_ITERATION_GRAPHS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/nccl/node_events.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// An InputError if the plan cannot run as graphs on a back end that serves `fabrics`.
absl::Status CheckCapturable(const RankPlan& plan, std::span<const Fabric> fabrics,
                             const NcclRelease& release);

// An iteration as CUDA graphs: one for each stretch of nodes between barriers, so most plans have
// one. The host lane is a branch of the graph, and handing a node over is an edge from that branch.
class IterationGraphs {
 public:
  // Queues one node. Those before `first` belong to an earlier graph, and have finished.
  using QueueNode = absl::FunctionRef<absl::Status(int32_t node, int32_t first)>;

  // `streams` is by lane, with one for the host lane. `gpu`, `plan` and `streams` outlive it.
  IterationGraphs(Gpu& gpu, const RankPlan& plan, std::span<const GpuStream> streams)
      : gpu_(gpu), plan_(plan), streams_(streams) {}
  IterationGraphs(const IterationGraphs&) = delete;
  IterationGraphs& operator=(const IterationGraphs&) = delete;
  ~IterationGraphs();

  // On all ranks together. It replaces the graphs of an earlier capture.
  absl::Status Capture(std::span<const NodeEvents> events, QueueNode queue);

  // Launches the graph that starts with `node`, if there is one.
  absl::Status Reach(int32_t node);

  // A timing event that happens when `node` has finished, or later. For the last node of a graph,
  // it is the end of the whole graph.
  GpuEvent WitnessOf(int32_t node) const { return witnesses_[node]; }

 private:
  struct Stretch {
    int32_t first = 0;
    int32_t end = 0;
    GpuGraph graph{};
    GpuEvent finished{};
  };

  absl::Status QueueStretch(const Stretch& stretch, QueueNode queue);
  absl::Status Connect(int32_t from_lane, int32_t to_lane);
  void FindWitnesses(const Stretch& stretch, std::span<const NodeEvents> events);

  Gpu& gpu_;
  const RankPlan& plan_;
  const std::span<const GpuStream> streams_;
  GpuEvent edge_{};
  std::vector<Stretch> stretches_;
  std::vector<GpuEvent> witnesses_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_ITERATION_GRAPHS_H_
