#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_STREAM_ORDER_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_STREAM_ORDER_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/graph/activity.h"

namespace commreplay {

// Older profilers round times to a microsecond.
inline constexpr Nanos kRounding = std::chrono::microseconds(2);
// The device's clock is mapped onto the host's only about this well.
inline constexpr Nanos kClockError = std::chrono::microseconds(20);
// A stream or the host goes on within this time of the end of what it waited for.
inline constexpr Nanos kWakeUp = std::chrono::microseconds(20);

// After a long sleep it may take a small part of the sleep's length instead.
inline Nanos WakeUpAfter(Nanos sleep) { return std::max(kWakeUp, sleep / 10); }

// What each stream has been given so far, in the order of issue: its work, and its waits. Work is
// named by its index in Activities::all, or kNoIndex, and a stream by its recorded number.
class StreamOrder {
 public:
  // Stands for the host where a queue is asked for.
  static constexpr int32_t kHost = -2;

  explicit StreamOrder(const Activities& activities);

  // Puts the next activity on its queue.
  void Issue() { ++issued_[all_[position_++].queue]; }
  // The number of activities issued so far.
  int32_t position() const { return position_; }

  // From `at` on, whatever `stream` is given follows `causes`. So do the events recorded on it.
  void AddWait(int64_t stream, Nanos at, const NodeList& causes);
  // What the next activity of `stream` waits for, besides the stream's own work.
  NodeList AwaitedBy(int64_t stream) const;
  // What an event waits for that was recorded on `stream` at `time`.
  NodeList HeldAt(int64_t stream, Nanos time) const;

  // Whether `waiter`, a queue or kHost, has an edge that makes one from `cause` needless.
  bool Follows(int32_t waiter, int32_t cause) const;
  void SetFollows(int32_t waiter, int32_t cause);

  // kNoIndex for a stream that runs no work.
  int32_t QueueOf(int64_t stream) const;
  // Absent for a queue that is no stream of the device.
  std::optional<int64_t> StreamOf(int32_t queue) const;
  // Issued or not.
  const std::vector<int32_t>& AllOn(int32_t queue) const { return activities_[queue]; }
  int32_t IssuedOn(int32_t queue) const { return queue == kNoIndex ? 0 : issued_[queue]; }
  int32_t LastIssued(int32_t queue) const;
  int32_t NextToIssue(int32_t queue) const;
  // These two choose among the work issued so far, the second on all streams.
  int32_t LastEndedBy(int32_t queue, Nanos limit) const;
  int32_t LastToEndWithin(TimeSpan span) const;
  // When the last of `work` ended, or `at_least`.
  Nanos EndOf(const NodeList& work, Nanos at_least) const;

 private:
  // All that a stream has waited for since the last of its `issued` activities.
  struct Waits {
    Nanos at{0};
    int32_t issued = 0;
    NodeList causes;
  };

  const std::vector<Queue>& queues_;
  const PackedList<Activity>& all_;
  std::map<int64_t, int32_t> queue_of_stream_;
  int32_t position_ = 0;
  // By queue: all its activities, and how many of them have been issued.
  std::vector<std::vector<int32_t>> activities_;
  std::vector<int32_t> issued_;
  absl::flat_hash_map<int64_t, std::vector<Waits>> waits_;
  // The last activity of the second queue that the first is known to follow.
  absl::flat_hash_map<std::pair<int32_t, int32_t>, int32_t> followed_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_STREAM_ORDER_H_
