#include "trace_schema/link/graph/causes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "trace_schema/link/graph/host_events.h"
#include "trace_schema/link/graph/stream_order.h"
#include "trace_schema/link/graph/wait_guesser.h"

namespace commreplay {
namespace {

class CauseFinder {
 public:
  CauseFinder(const RankRecord& record, const Activities& activities)
      : record_(record),
        queues_(activities.queues),
        all_(activities.all),
        order_(activities),
        guesser_(record, activities, order_) {}

  Causes Find(const std::vector<HostEvent>& events) && {
    auto event = events.begin();
    for (int32_t index = 0; index < std::ssize(all_); ++index) {
      for (; event != events.end() && event->span.end <= all_[index].issued; ++event)
        Handle(*event);
      if (queues_[all_[index].queue].fabric == Fabric::kDevice) {
        AddEdges(index);
        guesser_.OnIssue(index);
      }
      order_.Issue();
    }
    for (; event != events.end(); ++event) Handle(*event);
    causes_.unnamed_waits = guesser_.unnamed();
    return std::move(causes_);
  }

 private:
  // Adds `cause` to `list` unless `waiter` is already known to follow it.
  void AddIfNew(int32_t waiter, int32_t cause, NodeList& list) {
    if (order_.Follows(waiter, cause)) return;
    order_.SetFollows(waiter, cause);
    list.push_back(cause);
  }

  // Adds nothing if the times show that `index` did not wait for `cause`.
  void AddEdge(int32_t index, int32_t cause) {
    if (cause == kNoIndex) return;
    const Activity& activity = all_[index];
    const bool was_timed = !activity.is_call() || record_.calls[activity.call].work;
    if (was_timed && all_[cause].span.end > activity.span.start + kRounding) return;
    AddIfNew(activity.queue, cause, edges_);
  }

  void AddEdges(int32_t index) {
    const Activity& activity = all_[index];
    const auto add_all = [&](const NodeList& causes) {
      for (const int32_t cause : causes) AddEdge(index, cause);
    };
    const std::optional<int64_t> stream = order_.StreamOf(activity.queue);
    if (stream) add_all(order_.AwaitedBy(*stream));
    if (const auto stated = Take(held_by_caller_, index)) {
      add_all(*stated);
    } else if (activity.is_call() && !record_.calls[activity.call].on_callers_stream) {
      add_all(guesser_.ForCall(index));
    }
    if (const auto synced = Take(synced_by_thread_, activity.thread)) add_all(*synced);
    if (stream) ExplainStall(index);
    if (!edges_.empty()) causes_.after[index] = std::exchange(edges_, {});
  }

  static std::optional<NodeList> Take(std::map<int32_t, NodeList>& lists, int32_t key) {
    auto entry = lists.extract(key);
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

  // A stall shows a wait that the trace does not, or that was taken for another.
  void ExplainStall(int32_t index) {
    const Activity& activity = all_[index];
    Nanos ready = order_.EndOf(edges_, activity.issued + activity.launch_duration);
    const int32_t last = order_.LastIssued(activity.queue);
    if (last != kNoIndex) ready = std::max(ready, all_[last].span.end);
    const Nanos start = activity.span.start;
    if (start - ready <= kWakeUp) return;
    AddEdge(index, order_.LastToEndWithin({start - WakeUpAfter(start - ready), start + kRounding}));
  }

  void Handle(const HostEvent& event) {
    const auto add_wait = [&](const WaitGuesser::Guess& wait) {
      order_.AddWait(wait.stream, event.span.end, wait.causes);
    };
    switch (event.type) {
      case HostEvent::Type::kEventRecorded:
        return guesser_.OnRecord(event.span.end, event.thread);
      case HostEvent::Type::kStreamAwaitsCall:
      case HostEvent::Type::kStreamUsesCall:
        return add_wait(guesser_.ForWaitOnCall(event));
      case HostEvent::Type::kStreamAwaitsStream:
        return add_wait(guesser_.ForWait(*event.stream_wait));
      case HostEvent::Type::kCallAwaitsCaller:
        held_by_caller_[event.activity] =
            order_.HeldAt(*event.stream_wait->on_stream, *event.stream_wait->recorded_at);
        return;
      case HostEvent::Type::kHostAwaitsCall:
        return Block(event.span, {event.activity});
      case HostEvent::Type::kHostAwaitsDevice:
        return HandleSync(*event.sync);
    }
  }

  // The graph has one lane for all threads. One that slept while another went on issuing work, as
  // a data loader does, holds back only what it launches next.
  void HandleSync(const HostSync& sync) {
    const NodeList awaited = AwaitedBy(sync);
    const int32_t last = order_.position() - 1;
    if (last >= 0 && all_[last].thread != sync.thread && !all_[last].left_over &&
        all_[last].issued > sync.span.start) {
      synced_by_thread_[sync.thread] = awaited;
    } else {
      Block(sync.span, awaited);
    }
  }

  NodeList AwaitedBy(const HostSync& sync) {
    const Nanos limit = sync.span.end + kClockError;
    if (sync.scope == HostSync::Scope::kDevice) return AllEndedBy(limit);
    const bool is_named =
        sync.stream && (sync.scope == HostSync::Scope::kStream || sync.recorded_at);
    NodeList awaited = is_named
                           ? order_.HeldAt(*sync.stream, sync.recorded_at.value_or(sync.span.start))
                           : guesser_.ForHost(sync);
    const auto ended_later = [&](int32_t cause) { return all_[cause].span.end > limit; };
    awaited.erase(std::ranges::remove_if(awaited, ended_later).begin(), awaited.end());

    // What ended just before the host woke is what it slept on, through waits that we cannot see.
    const Nanos asleep = sync.last_miss ? *sync.last_miss - kClockError
                                        : sync.span.end - 2 * WakeUpAfter(sync.span.duration());
    const Nanos explained = order_.EndOf(awaited, sync.span.start);
    if (explained > asleep) return awaited;
    int32_t last = order_.LastToEndWithin({asleep, sync.span.end});
    if (last == kNoIndex) last = order_.LastToEndWithin({asleep, limit});
    if (last != kNoIndex) awaited.push_back(last);
    return awaited;
  }

  NodeList AllEndedBy(Nanos limit) const {
    NodeList ended;
    for (int32_t queue = 0; queue < std::ssize(queues_); ++queue) {
      const int32_t last = order_.LastEndedBy(queue, limit);
      if (last == kNoIndex || queues_[queue].fabric != Fabric::kDevice) continue;
      // A send that completes on posting may be part of a batch that is still to come.
      if (all_[last].is_call() && CompletesOnPosting(record_.calls[all_[last].call])) continue;
      ended.push_back(last);
    }
    return ended;
  }

  void Block(TimeSpan span, const NodeList& awaited) {
    HostBlock block{.position = order_.position(), .blocked = {span.start, span.start}};
    for (const int32_t cause : awaited) {
      AddIfNew(StreamOrder::kHost, cause, block.on);
      block.blocked.end = std::clamp(all_[cause].span.end, block.blocked.end, span.end);
    }
    if (!block.on.empty()) causes_.host_blocks.push_back(std::move(block));
  }

  const RankRecord& record_;
  const std::vector<Queue>& queues_;
  const PackedList<Activity>& all_;
  StreamOrder order_;
  WaitGuesser guesser_;
  Causes causes_;
  // What the activity that is being issued waits for.
  NodeList edges_;
  // For a call that is about to be issued, by its activity.
  std::map<int32_t, NodeList> held_by_caller_;
  std::map<int32_t, NodeList> synced_by_thread_;
};

}  // namespace

Causes FindCauses(const RankRecord& record, const Activities& activities) {
  return CauseFinder(record, activities).Find(ListHostEvents(record, activities));
}

}  // namespace commreplay
