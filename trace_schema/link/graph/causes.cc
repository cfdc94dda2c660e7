#include "trace_schema/link/graph/causes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "trace_schema/link/graph/host_events.h"

namespace commreplay {
namespace {

// Older profilers round times to a microsecond.
constexpr Nanos kRounding = std::chrono::microseconds(2);
// The device's clock is mapped onto the host's only about this well.
constexpr Nanos kClockError = std::chrono::microseconds(20);
// A stream or the host goes on within this time of the end of what it waited for, or after a long
// sleep within a small part of its length.
constexpr Nanos kWakeUp = std::chrono::microseconds(20);
// The driver queues about a thousand launches before it blocks the next.
constexpr int32_t kDeepBacklog = 256;
// How many launches may contradict a wait before we stop looking for the stream that it held.
constexpr int kMaxContradictions = 8;

Nanos WakeUpAfter(Nanos sleep) { return std::max(kWakeUp, sleep / 10); }

class CauseFinder {
 public:
  CauseFinder(const RankRecord& record, const Activities& activities)
      : record_(record),
        queues_(activities.queues),
        all_(activities.all),
        issued_(queues_.size()),
        stated_(queues_.size()) {
    causes_.after.resize(all_.size());
    for (int32_t queue = 0; queue < std::ssize(queues_); ++queue) {
      if (IsStream(queue)) queue_of_stream_[*queues_[queue].stream] = queue;
    }
  }

  Causes Find(const std::vector<HostEvent>& events) && {
    auto event = events.begin();
    for (; position_ < std::ssize(all_); ++position_) {
      for (; event != events.end() && event->span.end <= all_[position_].issued; ++event) {
        Handle(*event);
      }
      Issue(position_);
    }
    for (; event != events.end(); ++event) Handle(*event);
    return std::move(causes_);
  }

 private:
  struct PendingWait {
    int32_t call_activity = kNoIndex;
    int contradictions = 0;
  };

  struct Thread {
    int32_t current_queue = kNoIndex;
    // Waits whose stream is not yet known, by the queue of the call.
    std::map<int32_t, PendingWait> waits;
    // Work launched before this belongs to a call, and says nothing of the current stream.
    Nanos inside_call_until{0};
  };

  static constexpr int32_t kHostQueue = -1;

  bool IsStream(int32_t queue) const {
    return queues_[queue].fabric == Fabric::kDevice && queues_[queue].stream;
  }

  int32_t QueueOf(std::optional<int64_t> stream) const {
    const auto found = stream ? queue_of_stream_.find(*stream) : queue_of_stream_.end();
    return found == queue_of_stream_.end() ? kNoIndex : found->second;
  }

  // The last activity so far on `queue` for which `time` is at most `limit`, or kNoIndex.
  template <typename Time>
  int32_t LastUpTo(int32_t queue, Nanos limit, Time time) const {
    if (queue == kNoIndex) return kNoIndex;
    const std::vector<int32_t>& issued = issued_[queue];
    const auto later = std::ranges::upper_bound(issued, limit, {},
                                                [&](int32_t index) { return time(all_[index]); });
    return later == issued.begin() ? kNoIndex : *(later - 1);
  }
  int32_t LastEndedBy(int32_t queue, Nanos limit) const {
    return LastUpTo(queue, limit, [](const Activity& activity) { return activity.span.end; });
  }
  int32_t LastIssuedBy(int32_t queue, Nanos limit) const {
    return LastUpTo(queue, limit, [](const Activity& activity) { return activity.issued; });
  }

  // The device work that ended last within `span`, or kNoIndex.
  int32_t LastToEndWithin(TimeSpan span) const {
    int32_t last = kNoIndex;
    for (const auto& [stream, queue] : queue_of_stream_) {
      const int32_t index = LastEndedBy(queue, span.end);
      if (index == kNoIndex || all_[index].span.end <= span.start) continue;
      if (last == kNoIndex || all_[index].span.end > all_[last].span.end) last = index;
    }
    return last;
  }

  // Adds `cause` to `list` unless `waiter` is already known to follow it.
  void AddIfNew(int32_t waiter, int32_t cause, NodeList& list) {
    const int32_t queue = all_[cause].queue;
    const auto follows = [&](int32_t who) {
      const auto known = followed_.find(std::pair(who, queue));
      return known != followed_.end() && known->second >= cause;
    };
    if (queue == waiter || follows(waiter) || follows(kHostQueue)) return;
    followed_[std::pair(waiter, queue)] = cause;
    list.push_back(cause);
  }

  // Returns false, and adds nothing, if the times show that `index` did not wait for `cause`.
  bool AddEdge(int32_t index, int32_t cause) {
    if (cause == kNoIndex) return false;
    const Activity& activity = all_[index];
    const bool was_timed = !activity.is_call() || record_.calls[activity.call].work;
    if (was_timed && all_[cause].span.end > activity.span.start + kRounding) return false;
    AddIfNew(activity.queue, cause, causes_.after[index]);
    return true;
  }

  void Issue(int32_t index) {
    const Activity& activity = all_[index];
    if (queues_[activity.queue].fabric == Fabric::kDevice) {
      Thread& thread = threads_[activity.thread];
      for (const int32_t cause : std::exchange(stated_[activity.queue], {})) AddEdge(index, cause);
      const bool shows_current_stream =
          !activity.is_call() && !activity.left_over && activity.issued >= thread.inside_call_until;
      FollowPendingWaits(index, shows_current_stream, thread);
      if (activity.is_call()) {
        // PyTorch makes a call's stream wait for the caller's.
        if (thread.current_queue != kNoIndex) AddEdge(index, issued_[thread.current_queue].back());
        thread.inside_call_until = record_.calls[activity.call].issue.time->end;
      }
      if (shows_current_stream) thread.current_queue = activity.queue;
      if (IsStream(activity.queue)) ExplainStall(index);
    }
    issued_[activity.queue].push_back(index);
  }

  void FollowPendingWaits(int32_t index, bool shows_current_stream, Thread& thread) {
    for (auto entry = thread.waits.begin(); entry != thread.waits.end();) {
      PendingWait& wait = entry->second;
      const bool settled = AddEdge(index, wait.call_activity)
                               ? shows_current_stream
                               : ++wait.contradictions > kMaxContradictions;
      entry = settled ? thread.waits.erase(entry) : std::next(entry);
    }
  }

  // Most traces do not record which stream waits for which, but a stall shows it.
  void ExplainStall(int32_t index) {
    const Activity& activity = all_[index];
    Nanos ready = activity.issued + activity.launch_duration;
    const std::vector<int32_t>& earlier = issued_[activity.queue];
    if (!earlier.empty()) ready = std::max(ready, all_[earlier.back()].span.end);
    for (const int32_t cause : causes_.after[index]) ready = std::max(ready, all_[cause].span.end);
    if (activity.span.start - ready <= kWakeUp) return;
    AddEdge(index, LastToEndWithin({activity.span.start - WakeUpAfter(activity.span.start - ready),
                                    activity.span.start + kRounding}));
  }

  void Handle(const HostEvent& event) {
    switch (event.type) {
      case HostEvent::Type::kStreamAwaitsCall: {
        PendingWait& wait = threads_[event.thread].waits[all_[event.activity].queue];
        wait = {.call_activity = std::max(wait.call_activity, event.activity)};
        return;
      }
      case HostEvent::Type::kStreamAwaitsStream: {
        const StreamWait& wait = *event.stream_wait;
        const int32_t waiter = QueueOf(wait.stream);
        if (waiter == kNoIndex) return;
        stated_[waiter].push_back(LastIssuedBy(QueueOf(wait.on_stream), *wait.recorded_at));
        return;
      }
      case HostEvent::Type::kHostAwaitsCall:
        return Block(event.span, {event.activity});
      case HostEvent::Type::kHostAwaitsDevice:
        return Block(event.span, AwaitedBy(*event.sync));
      case HostEvent::Type::kSlowLaunch: {
        const int32_t cause = LastToEndWithin(event.span);
        if (cause != kNoIndex && event.activity - cause >= kDeepBacklog) Block(event.span, {cause});
        return;
      }
    }
  }

  NodeList AwaitedBy(const HostSync& sync) {
    const Nanos limit = sync.span.end + kClockError;
    NodeList awaited;
    const auto add = [&](int32_t cause) {
      if (cause != kNoIndex && all_[cause].span.end <= limit) awaited.push_back(cause);
    };
    const Thread& thread = threads_[sync.thread];
    if (sync.scope == HostSync::Scope::kDevice) {
      for (int32_t queue = 0; queue < std::ssize(queues_); ++queue) {
        // A send that completes on posting may be part of a batch that is still to come.
        const int32_t cause = LastEndedBy(queue, limit);
        const bool is_posted = cause != kNoIndex && all_[cause].is_call() &&
                               CompletesOnPosting(record_.calls[all_[cause].call]);
        if (queues_[queue].fabric == Fabric::kDevice && !is_posted) add(cause);
      }
      return awaited;
    }
    if (sync.scope == HostSync::Scope::kStream) {
      add(LastEndedBy(sync.stream ? QueueOf(sync.stream) : thread.current_queue, limit));
      for (const auto& [queue, wait] : thread.waits) add(wait.call_activity);
    } else if (sync.recorded_at) {
      add(LastIssuedBy(QueueOf(sync.stream), *sync.recorded_at));
    }
    // What ended just before the host woke is what it slept on, through waits that we cannot see.
    add(LastToEndWithin(
        {std::max(sync.span.start, sync.span.end - 2 * WakeUpAfter(sync.span.duration())), limit}));
    return awaited;
  }

  void Block(TimeSpan span, const NodeList& awaited) {
    HostBlock block{.position = position_, .blocked = {span.start, span.start}};
    for (const int32_t cause : awaited) {
      AddIfNew(kHostQueue, cause, block.on);
      block.blocked.end = std::clamp(all_[cause].span.end, block.blocked.end, span.end);
    }
    if (!block.on.empty()) causes_.host_blocks.push_back(std::move(block));
  }

  const RankRecord& record_;
  const std::vector<Queue>& queues_;
  const std::vector<Activity>& all_;
  std::map<int64_t, int32_t> queue_of_stream_;

  Causes causes_;
  // The number of activities issued so far, and those of each queue.
  int32_t position_ = 0;
  std::vector<std::vector<int32_t>> issued_;
  // For each queue, what the trace says that its next activity waits for.
  std::vector<NodeList> stated_;
  std::map<int32_t, Thread> threads_;
  // The last activity of the second queue that the first is known to follow.
  absl::flat_hash_map<std::pair<int32_t, int32_t>, int32_t> followed_;
};

}  // namespace

Causes FindCauses(const RankRecord& record, const Activities& activities) {
  return CauseFinder(record, activities).Find(ListHostEvents(record, activities));
}

}  // namespace commreplay
