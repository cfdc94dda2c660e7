#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_HOST_EVENTS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_HOST_EVENTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "trace_schema/link/graph/activity.h"

namespace commreplay {

// Something the host did that orders work, other than issuing it.
struct HostEvent {
  enum class Type : uint8_t {
    kEventRecorded,       // On an unknown stream.
    kStreamAwaitsCall,    // For `activity`. `stream_wait` is null where the trace shows none.
    kStreamUsesCall,      // The thread's next launch needs the output of `activity`.
    kStreamAwaitsStream,  // `stream_wait` says as much as is known.
    kCallAwaitsCaller,    // `stream_wait` names the stream from which `activity` is issued.
    kHostAwaitsCall,      // The host waits for `activity`.
    kHostAwaitsDevice,    // `sync` says for what.
  };

  Type type = Type::kStreamAwaitsCall;
  // The event follows the activities issued before `span.end`. The host waited during `span`.
  TimeSpan span;
  int32_t thread = 0;
  int32_t activity = kNoIndex;
  const StreamWait* stream_wait = nullptr;
  const HostSync* sync = nullptr;
};

// By rising `span.end`. The events point into `record`.
std::vector<HostEvent> ListHostEvents(const RankRecord& record, const Activities& activities);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_HOST_EVENTS_H_
