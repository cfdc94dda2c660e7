#include "trace_schema/link/graph/host_events.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "trace_schema/link/graph/host_fabric_waits.h"

namespace commreplay {
namespace {

// An ordinary launch takes a few tens of microseconds under the profiler.
constexpr Nanos kSlowLaunch = std::chrono::microseconds(200);

std::optional<HostEvent> StreamWaitFor(const RecordedCall& call, Nanos issued) {
  if (CompletesOnPosting(call)) return std::nullopt;
  const Mark* need = call.synchronous ? &call.issue : FirstNeed(call);
  if (need == nullptr || !need->time) return std::nullopt;
  const Nanos at = std::max(need->time->start, issued + Nanos(1));
  return HostEvent{
      .type = HostEvent::Type::kStreamAwaitsCall, .span = {at, at}, .thread = need->thread};
}

}  // namespace

std::vector<HostEvent> ListHostEvents(const RankRecord& record, const Activities& activities) {
  std::vector<HostEvent> events;
  absl::flat_hash_set<int32_t> issuing_threads;
  for (int32_t index = 0; index < std::ssize(activities.all); ++index) {
    const Activity& activity = activities.all[index];
    issuing_threads.insert(activity.thread);
    std::optional<HostEvent> event;
    if (activity.is_call()) {
      const RecordedCall& call = record.calls[activity.call];
      event = activities.queues[activity.queue].fabric == Fabric::kHost
                  ? HostWaitFor(call, activity.issued)
                  : StreamWaitFor(call, activity.issued);
    } else if (activity.launch_duration > kSlowLaunch && !activity.left_over) {
      event = HostEvent{.type = HostEvent::Type::kSlowLaunch,
                        .span = {activity.issued, activity.issued + activity.launch_duration}};
    }
    if (!event) continue;
    event->activity = index;
    events.push_back(*event);
  }
  for (const StreamWait& wait : record.timeline->stream_waits) {
    events.push_back({.type = HostEvent::Type::kStreamAwaitsStream,
                      .span = {wait.at, wait.at},
                      .stream_wait = &wait});
  }
  // A thread that only watches the device, as a watchdog does, holds nothing up.
  for (const HostSync& sync : record.timeline->host_syncs) {
    if (!issuing_threads.contains(sync.thread)) continue;
    events.push_back({.type = HostEvent::Type::kHostAwaitsDevice,
                      .span = sync.span,
                      .thread = sync.thread,
                      .sync = &sync});
  }
  std::ranges::stable_sort(events, {}, [](const HostEvent& event) { return event.span.end; });
  return events;
}

}  // namespace commreplay
