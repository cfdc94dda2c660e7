#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_SHARED_LINK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_SHARED_LINK_H_

#include <cstdint>
#include <span>
#include <vector>

#include "trace_schema/model/units.h"

namespace commreplay {

// A link of which the transfers that were on it at one time had equal parts.
class SharedLink {
 public:
  SharedLink() = default;
  explicit SharedLink(std::span<const TimeSpan> transfers);

  // How long a transfer during `span` would have taken with the link to itself.
  Nanos TimeAlone(TimeSpan span) const { return ServedAt(span.end) - ServedAt(span.start); }
  // The reverse: when one that takes `alone` by itself would have ended.
  Nanos EndOf(Nanos start, Nanos alone) const;

 private:
  struct Stretch {
    Nanos start{0};
    // What a transfer would have been given by then, had it always been there.
    Nanos served{0};
    // At least 1.
    int64_t sharers = 1;
  };

  Nanos ServedAt(Nanos time) const;

  // In the order of time. Before the first, nothing is shared and `served` is the time itself.
  std::vector<Stretch> stretches_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_SHARED_LINK_H_
