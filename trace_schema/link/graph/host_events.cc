#include "trace_schema/link/graph/host_events.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "trace_schema/link/graph/host_fabric_waits.h"
#include "trace_schema/link/graph/stream_order.h"

namespace commreplay {
namespace {

// The items of a timeline's list, each of which a call may claim as its own.
template <typename Item>
class Claims {
 public:
  explicit Claims(const std::vector<Item>& items) : items_(items), claimed_(items.size()) {
    for (const Item& item : items) threads_.insert(item.thread);
  }

  // Some profiles number a thread differently in its runtime calls.
  std::vector<const Item*> Claim(TimeSpan span, int32_t thread) {
    std::vector<const Item*> claimed;
    auto item = std::ranges::lower_bound(items_, span.start, {}, &Item::at);
    for (; item != items_.end() && item->at < span.end; ++item) {
      if (claimed_[item - items_.begin()] || (item->thread != thread && threads_.contains(thread)))
        continue;
      claimed_[item - items_.begin()] = true;
      claimed.push_back(&*item);
    }
    return claimed;
  }

  std::vector<const Item*> Unclaimed() const {
    std::vector<const Item*> rest;
    for (size_t index = 0; index < items_.size(); ++index) {
      if (!claimed_[index]) rest.push_back(&items_[index]);
    }
    return rest;
  }

 private:
  const std::vector<Item>& items_;
  std::vector<bool> claimed_;
  absl::flat_hash_set<int32_t> threads_;
};

// A wait that only tells a stream to wait returns far sooner.
constexpr Nanos kShortestSleep = std::chrono::microseconds(500);

// The host may have waited for `call`, an activity, during `span`.
struct PolledWait {
  int32_t call = 0;
  TimeSpan span;
  const HostSync* queries = nullptr;
  bool is_certain = false;
};

class HostEventLister {
 public:
  HostEventLister(const RankRecord& record, const Activities& activities)
      : record_(record),
        activities_(activities),
        syncs_(record.timeline->host_syncs),
        waits_(record.timeline->stream_waits),
        records_(record.timeline->event_records),
        sync_is_for_call_(syncs_.size()) {}

  std::vector<HostEvent> List() && {
    std::vector<int32_t> device_calls;
    for (int32_t index = 0; index < std::ssize(activities_.all); ++index) {
      const Activity& activity = activities_.all[index];
      issuing_threads_.insert(activity.thread);
      if (!activity.is_call()) continue;
      if (activities_.queues[activity.queue].fabric == Fabric::kDevice) {
        device_calls.push_back(index);
      } else if (std::optional<HostEvent> event = HostWaitFor(CallOf(index), activity.issued)) {
        event->activity = index;
        events_.push_back(*event);
      }
    }
    for (const int32_t index : device_calls) AddWaitsFor(index);
    for (const int32_t index : device_calls) AddWaitsInside(index);
    AddPolledWaits(device_calls);
    for (const EventRecord* record : records_.Unclaimed()) {
      Add(Type::kEventRecorded, record->at, record->thread);
    }
    for (const StreamWait* wait : waits_.Unclaimed()) Add(Type::kStreamAwaitsStream, *wait);
    for (const HostSync& sync : syncs_) {
      if (!HoldsTheHost(sync)) continue;
      events_.push_back({.type = Type::kHostAwaitsDevice,
                         .span = sync.span,
                         .thread = sync.thread,
                         .sync = &sync});
    }
    std::ranges::stable_sort(events_, {}, [](const HostEvent& event) { return event.span.end; });
    return std::move(events_);
  }

 private:
  using Type = HostEvent::Type;

  const RecordedCall& CallOf(int32_t index) const {
    return record_.calls[activities_.all[index].call];
  }

  HostEvent& Add(Type type, Nanos at, int32_t thread, int32_t activity = kNoIndex) {
    return events_.emplace_back(HostEvent{type, {at, at}, thread, activity});
  }
  void Add(Type type, const StreamWait& wait, int32_t activity = kNoIndex) {
    Add(type, wait.at, wait.thread, activity).stream_wait = &wait;
  }

  void AddWaitsFor(int32_t index) {
    const RecordedCall& call = CallOf(index);
    const Activity& activity = activities_.all[index];
    const bool has_wait = call.wait && call.wait->time;
    std::vector<const StreamWait*> waits;
    if (has_wait) waits = waits_.Claim(*call.wait->time, call.wait->thread);
    if (CompletesOnPosting(call)) return;
    const Nanos earliest = activity.issued + Nanos(1);
    for (const StreamWait* wait : waits) {
      // An old profile does not say which call a wait record is for, so the event knows better.
      const bool is_named =
          wait->on_stream && wait->recorded_at && activities_.queues[activity.queue].stream;
      if (is_named) {
        Add(Type::kStreamAwaitsStream, *wait);
      } else {
        Add(Type::kStreamAwaitsCall, std::max(wait->at, earliest), wait->thread, index)
            .stream_wait = wait;
      }
    }
    const Mark* need = call.synchronous ? &call.issue : FirstNeed(call);
    if (need == nullptr || !need->time || call.on_callers_stream) return;
    const bool is_use = call.first_use && need == &*call.first_use;
    if (!is_use && !waits.empty()) return;
    Add(is_use ? Type::kStreamUsesCall : Type::kStreamAwaitsCall,
        std::max(need->time->start, earliest), need->thread, index);
  }

  // Apart from the first, these keep a communicator's calls in order, which they are anyway.
  void AddWaitsInside(int32_t index) {
    const RecordedCall& call = CallOf(index);
    const Activity& activity = activities_.all[index];
    TimeSpan inside = *call.issue.time;
    if (call.launch) inside.end = std::max(inside.end, call.launch->end);
    records_.Claim(inside, call.issue.thread);
    bool is_first = !call.on_callers_stream;
    for (const StreamWait* wait : waits_.Claim(inside, call.issue.thread)) {
      const bool is_for_caller = std::exchange(is_first, false) && wait->at <= activity.issued;
      if (!wait->on_stream || !wait->recorded_at) continue;
      if (is_for_caller) Add(Type::kCallAwaitsCaller, *wait, index);
      if (wait->stream && wait->on_stream != kIdleStream) Add(Type::kStreamAwaitsStream, *wait);
    }
  }

  // The queries that begin in `wait`, or right after it, or null.
  const HostSync* QueriesAt(const Mark& wait) const {
    const auto start = [](const HostSync& sync) { return sync.span.start; };
    auto sync = std::ranges::lower_bound(syncs_, wait.time->start, {}, start);
    for (; sync != syncs_.end() && sync->span.start <= wait.time->end + kWakeUp; ++sync) {
      const bool asks =
          sync->scope == HostSync::Scope::kPoll || sync->scope == HostSync::Scope::kQuery;
      if (asks && sync->thread == wait.thread) return &*sync;
    }
    return nullptr;
  }

  // Absent unless the thread stayed in the call's wait, or its queries, until the call was over.
  std::optional<PolledWait> PolledWaitFor(int32_t index) const {
    const RecordedCall& call = CallOf(index);
    if (!call.wait || !call.wait->time || !call.work || CompletesOnPosting(call))
      return std::nullopt;
    const TimeSpan wait = *call.wait->time;
    const Nanos end = call.work->end;
    const HostSync* queries = QueriesAt(*call.wait);
    if (queries == nullptr) {
      const bool slept = end - wait.start >= kShortestSleep && end <= wait.end;
      return slept ? std::optional(PolledWait{index, wait, nullptr, true}) : std::nullopt;
    }
    const TimeSpan span = queries->span;
    const bool is_inside = span.start < wait.end;
    // A loop may sleep once more, and learn of the end in another way.
    const Nanos sleep = span.end - queries->last_miss.value_or(span.end);
    const Nanos until = is_inside ? std::max(span.end, wait.end) : span.end + sleep;
    const bool is_for_other = !is_inside && (queries->recorded_at > call.issue.time->end ||
                                             queries->last_miss > end + kClockError);
    if (is_for_other || end > until + kClockError) return std::nullopt;
    return PolledWait{index,
                      {span.start, std::max(span.end, std::min(end, until))},
                      queries,
                      is_inside || queries->scope == HostSync::Scope::kPoll};
  }

  // A blocking wait polls. One that found its call over at once would poll on a slower network.
  void AddPolledWaits(std::span<const int32_t> calls) {
    std::vector<PolledWait> waits;
    for (const int32_t index : calls) {
      if (const std::optional<PolledWait> wait = PolledWaitFor(index)) waits.push_back(*wait);
    }
    const bool polls_after_waits = std::ranges::any_of(waits, [&](const PolledWait& wait) {
      return wait.is_certain && wait.span.start >= CallOf(wait.call).wait->time->end;
    });
    for (const PolledWait& wait : waits) {
      if (!wait.is_certain && !polls_after_waits) continue;
      events_.push_back(
          {Type::kHostAwaitsCall, wait.span, CallOf(wait.call).wait->thread, wait.call});
      if (wait.queries) sync_is_for_call_[wait.queries - syncs_.data()] = true;
    }
  }

  // A thread that only watches the device, as a watchdog does, holds nothing up. One that waits for
  // a stream while no other thread does anything is no such thread.
  bool HoldsTheHost(const HostSync& sync) const {
    if (sync.scope == HostSync::Scope::kQuery || sync_is_for_call_[&sync - syncs_.data()])
      return false;
    if (issuing_threads_.contains(sync.thread)) return true;
    if (sync.scope == HostSync::Scope::kEvent || sync.scope == HostSync::Scope::kPoll) return false;
    const PackedList<Nanos>& others = record_.timeline->host_events;
    return std::ranges::upper_bound(others, sync.span.start) ==
           std::ranges::upper_bound(others, sync.span.end);
  }

  const RankRecord& record_;
  const Activities& activities_;
  const std::vector<HostSync>& syncs_;
  Claims<StreamWait> waits_;
  Claims<EventRecord> records_;
  absl::flat_hash_set<int32_t> issuing_threads_;
  std::vector<bool> sync_is_for_call_;
  std::vector<HostEvent> events_;
};

}  // namespace

std::vector<HostEvent> ListHostEvents(const RankRecord& record, const Activities& activities) {
  return HostEventLister(record, activities).List();
}

}  // namespace commreplay
