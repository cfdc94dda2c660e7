#include "trace_schema/link/graph/host_fabric_waits.h"

#include <algorithm>

namespace commreplay {
namespace {

// From when the host began to wait until the call was over.
std::optional<TimeSpan> WaitOf(const RecordedCall& call, Nanos end) {
  if (call.synchronous) return TimeSpan{call.issue.time->end, end};
  const Mark* need = FirstNeed(call);
  if (call.wait && call.wait->time && need == &*call.wait) {
    return TimeSpan{call.wait->time->start, end};
  }
  // Gloo ends the span of a send or receive when the wait for it returns.
  if (call.work && IsPointToPoint(call.ops.front().kind)) {
    return TimeSpan{call.idle_since.value_or(end), end};
  }
  // Where the host never paused, the first use says more than a guess at its wait does.
  const bool paused = call.idle_since && *call.idle_since < end;
  if (need != nullptr && need->time && !(paused && *call.idle_since < need->time->start)) {
    return TimeSpan{need->time->start, need->time->start};
  }
  if (call.idle_since) return TimeSpan{*call.idle_since, end};
  return std::nullopt;
}

}  // namespace

std::optional<HostEvent> HostWaitFor(const RecordedCall& call, Nanos issued) {
  if (CompletesOnPosting(call) && !call.work) return std::nullopt;
  std::optional<TimeSpan> span = WaitOf(call, call.work ? call.work->end : issued);
  if (!span) return std::nullopt;
  span->end = std::max({span->start, span->end, issued + Nanos(1)});
  return HostEvent{.type = HostEvent::Type::kHostAwaitsCall, .span = *span};
}

}  // namespace commreplay
