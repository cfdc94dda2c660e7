#include "trace_schema/link/graph/host_fabric_waits.h"

#include <algorithm>

namespace commreplay {

std::optional<HostEvent> HostWaitFor(const RecordedCall& call, Nanos issued) {
  if (CompletesOnPosting(call) && !call.work) return std::nullopt;
  const Nanos end = call.work ? call.work->end : issued;
  const Mark* need = FirstNeed(call);
  const Nanos idle_since = call.idle_since.value_or(end);
  TimeSpan span;
  if (call.synchronous) {
    span = {call.issue.time->end, end};
  } else if (call.wait && call.wait->time && need == &*call.wait) {
    span = {call.wait->time->start, end};
  } else if (call.work && IsPointToPoint(call.ops.front().kind)) {
    // Gloo ends the span of a send or receive when the wait for it returns.
    span = {idle_since, end};
  } else if (need != nullptr && need->time && need->time->start >= end) {
    span = call.idle_since ? TimeSpan{idle_since, end}
                           : TimeSpan{need->time->start, need->time->start};
  } else {
    return std::nullopt;
  }
  span.end = std::max({span.start, span.end, issued + Nanos(1)});
  return HostEvent{.type = HostEvent::Type::kHostAwaitsCall, .span = span};
}

}  // namespace commreplay
