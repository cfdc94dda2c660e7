#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_CUDA_GRAPHS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_CUDA_GRAPHS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"
#include "trace_schema/readers/pytorch/kineto/device_activity.h"

// A graph's kernels share one launch, and have no operators.

namespace commreplay::pytorch {

struct GraphLaunch {
  RuntimeCall launch;
  // By start.
  std::vector<DeviceEvent> events;
  // Without their places and times.
  std::vector<FoldedCall> calls;
  // For each event, an index into `calls`, or kNoIndex.
  std::vector<int32_t> call_of_event;
};

// Fills in the calls of each launch, from the pass that captured its graph or from the annotations
// of its kernels. Takes the calls of capture passes out of `trace`, since they did not run.
void FindGraphCalls(const DeviceActivity& activity, std::span<GraphLaunch> launches,
                    FoldedTrace& trace, Notes& notes);

// Adds the calls and the other work of each launch, as if the host had issued them one by one, with
// waits between streams for the graph's edges. Sorts `calls`, and leaves `timeline` unsorted.
void UnfoldGraphs(std::span<GraphLaunch> launches, std::vector<FoldedCall>& calls,
                  Timeline& timeline, Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_CUDA_GRAPHS_H_
