#include "trace_schema/link/shared_link.h"

#include <algorithm>
#include <utility>

namespace commreplay {

SharedLink::SharedLink(std::span<const TimeSpan> transfers) {
  std::vector<std::pair<Nanos, int64_t>> changes;
  for (const TimeSpan transfer : transfers) {
    changes.emplace_back(transfer.start, 1);
    changes.emplace_back(transfer.end, -1);
  }
  std::ranges::sort(changes);
  int64_t running = 0;
  for (const auto& [time, change] : changes) {
    running += change;
    stretches_.push_back({time, ServedAt(time), std::max<int64_t>(running, 1)});
  }
}

Nanos SharedLink::ServedAt(Nanos time) const {
  const auto next = std::ranges::upper_bound(stretches_, time, {}, &Stretch::start);
  if (next == stretches_.begin()) return time;
  return next[-1].served + (time - next[-1].start) / next[-1].sharers;
}

Nanos SharedLink::EndOf(Nanos start, Nanos alone) const {
  const Nanos served = ServedAt(start) + alone;
  const auto next = std::ranges::upper_bound(stretches_, served, {}, &Stretch::served);
  if (next == stretches_.begin()) return served;
  return std::max(start, next[-1].start + (served - next[-1].served) * next[-1].sharers);
}

}  // namespace commreplay
