#ifndef COMMREPLAY_REPLAY_SIMULATE_EVENT_QUEUE_H_
#define COMMREPLAY_REPLAY_SIMULATE_EVENT_QUEUE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <queue>
#include <vector>

#include "trace_schema/model/units.h"

namespace commreplay {

// Gives out the least event first. Events are ordered by their `time` before all else.
//
// A radix heap: a binary one costs a cache miss for each level, and a large job has thousands of
// events at one time, which this sorts in one go.
template <typename Event>
class EventQueue {
 public:
  bool empty() const { return size_ == 0; }

  void Push(const Event& event) {
    ++size_;
    if (event.time <= now_) return overdue_.push(event);
    later_[BucketOf(event.time)].push_back(event);
  }

  // The queue is not empty.
  Event Pop() {
    --size_;
    if (next_due_ == due_.size() && overdue_.empty()) Advance();
    if (overdue_.empty() || (next_due_ < due_.size() && due_[next_due_] < overdue_.top())) {
      return due_[next_due_++];
    }
    const Event event = overdue_.top();
    overdue_.pop();
    return event;
  }

 private:
  struct Later {
    bool operator()(const Event& a, const Event& b) const { return b < a; }
  };

  // The highest bit in which a later time differs from now.
  size_t BucketOf(Nanos time) const {
    return std::bit_width(static_cast<uint64_t>(time.count() ^ now_.count())) - 1;
  }

  void Advance() {
    std::vector<Event>& nearest = *std::ranges::find_if_not(later_, &std::vector<Event>::empty);
    now_ = std::ranges::min_element(nearest, {}, &Event::time)->time;
    due_.clear();
    next_due_ = 0;
    for (const Event& event : nearest) {
      (event.time == now_ ? due_ : later_[BucketOf(event.time)]).push_back(event);
    }
    nearest.clear();
    std::sort(due_.begin(), due_.end());
  }

  Nanos now_{0};
  size_t size_ = 0;
  // Those of `now_`, sorted.
  std::vector<Event> due_;
  size_t next_due_ = 0;
  // Those that came when their time had already been reached.
  std::priority_queue<Event, std::vector<Event>, Later> overdue_;
  std::array<std::vector<Event>, 64> later_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_EVENT_QUEUE_H_
