#include "replay/backends/nccl/iteration_graphs.h"

#include <algorithm>
#include <utility>

#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

constexpr NcclRelease kFirstGraphs{2, 9, 6};

}  // namespace

absl::Status CheckCapturable(const RankPlan& plan, std::span<const Fabric> fabrics,
                             const NcclRelease& release) {
  if (release < kFirstGraphs) {
    return InputError("--cuda-graph needs NCCL {} or later, but {} is loaded{}",
                      kFirstGraphs.Text(), release.Text(),
                      plan.job_uses_graphs ? "; give --no-cuda-graph" : "");
  }
  const bool uses_others = std::ranges::any_of(plan.nodes, [&](const PlanNode& node) {
    return node.lane != kHostLane && !IsAmong(plan.lanes[node.lane], fabrics);
  });
  if (uses_others) {
    return InputError(
        "--cuda-graph cannot capture the job's CPU groups, which run on MPI; choose its GPU groups "
        "with --groups, or leave out --cuda-graph");
  }
  return absl::OkStatus();
}

IterationGraphs::~IterationGraphs() {
  for (const Stretch& stretch : stretches_) gpu_.DestroyGraph(stretch.graph);
}

absl::Status IterationGraphs::Capture(std::span<const NodeEvents> events, QueueNode queue) {
  const std::vector<PlanNode>& nodes = plan_.nodes;
  // Events last as long as the GPU does, so those of an earlier capture are used again.
  const std::vector<Stretch> earlier = std::exchange(stretches_, {});
  for (const Stretch& stretch : earlier) gpu_.DestroyGraph(stretch.graph);
  if (earlier.empty()) {
    CR_ASSIGN_OR_RETURN(edge_, gpu_.CreateEvent(EventUse::kOrdering));
  }
  witnesses_.resize(nodes.size());
  for (int32_t first = 0; first < std::ssize(nodes); ++first) {
    const auto barrier = std::ranges::find(nodes.begin() + first, nodes.end(),
                                           PlanNode::Action::kBarrier, &PlanNode::action);
    Stretch stretch{first, static_cast<int32_t>(barrier - nodes.begin())};
    if (stretch.end == first) continue;
    CR_ASSIGN_OR_RETURN(stretch.finished, earlier.empty() ? gpu_.CreateEvent(EventUse::kTiming)
                                                          : earlier[stretches_.size()].finished);
    CR_ASSIGN_OR_RETURN(stretch.graph, gpu_.Capture(streams_[kHostLane],
                                                    [&] { return QueueStretch(stretch, queue); }));
    stretches_.push_back(stretch);
    FindWitnesses(stretch, events);
    first = stretch.end;
  }
  return RecordAndAwait(gpu_, edge_, streams_[kHostLane]);
}

absl::Status IterationGraphs::Reach(int32_t node) {
  const auto stretch = std::ranges::lower_bound(stretches_, node, {}, &Stretch::first);
  if (stretch == stretches_.end() || stretch->first != node) return absl::OkStatus();
  CR_RETURN_IF_ERROR(gpu_.LaunchGraph(stretch->graph, streams_[kHostLane]));
  return gpu_.Record(stretch->finished, streams_[kHostLane]);
}

absl::Status IterationGraphs::QueueStretch(const Stretch& stretch, QueueNode queue) {
  // How many of the host's nodes each lane follows; kNoIndex until it is part of the capture.
  std::vector<int32_t> followed(streams_.size(), kNoIndex);
  int32_t host_nodes = 0;
  for (int32_t node = stretch.first; node < stretch.end; ++node) {
    const int32_t lane = plan_.nodes[node].lane;
    if (lane == kHostLane) {
      ++host_nodes;
    } else if (followed[lane] < host_nodes) {
      CR_RETURN_IF_ERROR(Connect(kHostLane, lane));
      followed[lane] = host_nodes;
    }
    CR_RETURN_IF_ERROR(queue(node, stretch.first));
  }
  for (int32_t lane = 0; lane < std::ssize(followed); ++lane) {
    if (followed[lane] != kNoIndex) CR_RETURN_IF_ERROR(Connect(lane, kHostLane));
  }
  return absl::OkStatus();
}

absl::Status IterationGraphs::Connect(int32_t from_lane, int32_t to_lane) {
  CR_RETURN_IF_ERROR(gpu_.Record(edge_, streams_[from_lane]));
  return gpu_.WaitFor(edge_, streams_[to_lane]);
}

void IterationGraphs::FindWitnesses(const Stretch& stretch, std::span<const NodeEvents> events) {
  std::vector<GpuEvent> next_of_lane(streams_.size(), stretch.finished);
  for (int32_t node = stretch.end - 1; node >= stretch.first; --node) {
    const int32_t lane = plan_.nodes[node].lane;
    if (lane != kHostLane) next_of_lane[lane] = events[node].end.value_or(next_of_lane[lane]);
    witnesses_[node] = next_of_lane[lane];
  }
  witnesses_[stretch.end - 1] = stretch.finished;
}

}  // namespace commreplay
