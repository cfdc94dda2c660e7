#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_ACTIVITY_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_ACTIVITY_H_

#include <cstdint>
#include <vector>

#include "trace_schema/model/program.h"
#include "trace_schema/model/rank_record.h"

namespace commreplay {

// One piece of work that the host handed to a stream or a worker thread.
struct Activity {
  Nanos issued{0};
  // Empty, at `issued`, where the work was not recorded.
  TimeSpan span;
  // Index into Activities::queues.
  int32_t queue = 0;
  int32_t thread = 0;
  // Index into RankRecord::calls, or kNoIndex for other device work.
  int32_t call = kNoIndex;
  // Launched before the recording, so that it belongs to no step.
  bool left_over = false;
  // How long the launch held the host.
  Nanos launch_duration{0};
  // Its queue was the thread's current stream, and not one that a call keeps for itself.
  bool on_current_stream = false;

  bool is_call() const { return call != kNoIndex; }
};

template <>
struct Packing<Activity> {
  using Row = std::array<int64_t, 8>;
  static Row ToRow(const Activity& one) {
    return {one.span.start.count(),
            one.span.duration().count(),
            (one.issued - one.span.start).count(),
            one.queue,
            one.thread,
            one.call,
            one.launch_duration.count(),
            int{one.left_over} << 1 | int{one.on_current_stream}};
  }
  [[gnu::always_inline]] static Activity FromRow(const Row& row) {
    const auto [start, duration, to_issue, queue, thread, call, launch_duration, flags] = row;
    return {.issued = Nanos(start + to_issue),
            .span = SpanFrom(start, duration),
            .queue = static_cast<int32_t>(queue),
            .thread = static_cast<int32_t>(thread),
            .call = static_cast<int32_t>(call),
            .left_over = (flags & 2) != 0,
            .launch_duration = Nanos(launch_duration),
            .on_current_stream = (flags & 1) != 0};
  }
};

// Work that runs in order.
struct Queue {
  Fabric fabric = Fabric::kDevice;
  // The recorded stream or thread. Without one, the queue holds calls of one communicator.
  std::optional<int64_t> stream;
};

struct Activities {
  std::vector<Queue> queues;
  // In the order of issue, which keeps the order of the calls and that of each stream.
  PackedList<Activity> all;
};

// For each queue, the indices of its activities, rising.
std::vector<std::vector<int32_t>> ActivitiesByQueue(const Activities& activities);

void SetIssued(PackedList<Activity>& all, int32_t index, Nanos issued);

// The calls of `record`, which has a timeline, and the device work that overlaps `window`. It uses
// up the timeline's `device_ops`.
Activities ListActivities(RankRecord& record, TimeSpan window);

// Where a format shows no batches, a send may be part of one, so nothing may wait for it.
bool CompletesOnPosting(const RecordedCall& call);

// The earlier of the call's wait and the first use of its output, or null.
const Mark* FirstNeed(const RecordedCall& call);

// The call without its times.
Call MakeCall(const RecordedCall& recorded, int32_t step);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_ACTIVITY_H_
