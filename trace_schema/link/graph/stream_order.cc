#include "trace_schema/link/graph/stream_order.h"

#include <span>

namespace commreplay {

StreamOrder::StreamOrder(const Activities& activities)
    : queues_(activities.queues),
      all_(activities.all),
      activities_(ActivitiesByQueue(activities)),
      issued_(queues_.size()) {
  for (int32_t queue = 0; queue < std::ssize(queues_); ++queue) {
    if (const std::optional<int64_t> stream = StreamOf(queue)) queue_of_stream_[*stream] = queue;
  }
}

void StreamOrder::AddWait(int64_t stream, Nanos at, const NodeList& causes) {
  Waits waits{at, IssuedOn(QueueOf(stream)), AwaitedBy(stream)};
  for (const int32_t cause : causes) {
    const auto same = std::ranges::find(waits.causes, all_[cause].queue,
                                        [&](int32_t index) { return all_[index].queue; });
    if (same == waits.causes.end()) {
      waits.causes.push_back(cause);
    } else {
      *same = std::max(*same, cause);
    }
  }
  waits_[stream].push_back(std::move(waits));
}

NodeList StreamOrder::AwaitedBy(int64_t stream) const {
  const auto found = waits_.find(stream);
  if (found == waits_.end() || found->second.back().issued != IssuedOn(QueueOf(stream))) return {};
  return found->second.back().causes;
}

NodeList StreamOrder::HeldAt(int64_t stream, Nanos time) const {
  NodeList held;
  int64_t issued = 0;
  if (const int32_t queue = QueueOf(stream); queue != kNoIndex) {
    const auto so_far = std::span(activities_[queue]).first(issued_[queue]);
    const auto issue_time = [&](int32_t index) { return all_[index].issued; };
    issued = std::ranges::upper_bound(so_far, time, {}, issue_time) - so_far.begin();
    if (issued > 0) held.push_back(so_far[issued - 1]);
  }
  const auto found = waits_.find(stream);
  if (found == waits_.end()) return held;
  const auto later = std::ranges::upper_bound(found->second, time, {}, &Waits::at);
  if (later != found->second.begin() && later[-1].issued == issued) {
    held.insert(held.end(), later[-1].causes.begin(), later[-1].causes.end());
  }
  return held;
}

bool StreamOrder::Follows(int32_t waiter, int32_t cause) const {
  const int32_t queue = all_[cause].queue;
  const auto follows = [&](int32_t who) {
    const auto known = followed_.find(std::pair(who, queue));
    return known != followed_.end() && known->second >= cause;
  };
  return queue == waiter || follows(waiter) || follows(kHost);
}

void StreamOrder::SetFollows(int32_t waiter, int32_t cause) {
  followed_[std::pair(waiter, all_[cause].queue)] = cause;
}

int32_t StreamOrder::QueueOf(int64_t stream) const {
  const auto found = queue_of_stream_.find(stream);
  return found == queue_of_stream_.end() ? kNoIndex : found->second;
}

std::optional<int64_t> StreamOrder::StreamOf(int32_t queue) const {
  return queues_[queue].fabric == Fabric::kDevice ? queues_[queue].stream : std::nullopt;
}

int32_t StreamOrder::LastIssued(int32_t queue) const {
  return IssuedOn(queue) == 0 ? kNoIndex : activities_[queue][issued_[queue] - 1];
}

int32_t StreamOrder::NextToIssue(int32_t queue) const {
  if (queue == kNoIndex || issued_[queue] == std::ssize(activities_[queue])) return kNoIndex;
  return activities_[queue][issued_[queue]];
}

int32_t StreamOrder::LastEndedBy(int32_t queue, Nanos limit) const {
  if (queue == kNoIndex) return kNoIndex;
  const auto so_far = std::span(activities_[queue]).first(issued_[queue]);
  const auto later = std::ranges::upper_bound(so_far, limit, {},
                                              [&](int32_t index) { return all_[index].span.end; });
  return later == so_far.begin() ? kNoIndex : later[-1];
}

int32_t StreamOrder::LastToEndWithin(TimeSpan span) const {
  int32_t last = kNoIndex;
  for (const auto& [stream, queue] : queue_of_stream_) {
    const int32_t index = LastEndedBy(queue, span.end);
    if (index == kNoIndex || all_[index].span.end <= span.start) continue;
    if (last == kNoIndex || all_[index].span.end > all_[last].span.end) last = index;
  }
  return last;
}

Nanos StreamOrder::EndOf(const NodeList& work, Nanos at_least) const {
  for (const int32_t index : work) at_least = std::max(at_least, all_[index].span.end);
  return at_least;
}

}  // namespace commreplay
