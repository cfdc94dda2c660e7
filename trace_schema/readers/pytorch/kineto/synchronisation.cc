#include "trace_schema/readers/pytorch/kineto/synchronisation.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace commreplay::pytorch {
namespace {

// The first of `sorted` with this correlation.
template <typename List, typename Item = typename List::value_type>
std::optional<Item> WithCorrelation(const List& sorted, int64_t correlation) {
  if (correlation < 0) return std::nullopt;
  const auto found = std::ranges::lower_bound(sorted, correlation, {}, &Item::correlation);
  if (found == sorted.end() || (*found).correlation != correlation) return std::nullopt;
  return *found;
}

// What the `cuda_sync` event of `call` says, which may be nothing.
SyncDetail DetailOf(const RuntimeCall& call, const DeviceActivity& activity) {
  return WithCorrelation(activity.sync_details, call.correlation).value_or(SyncDetail());
}

std::optional<int64_t> IfKnown(int64_t number) {
  return number >= 0 ? std::optional(number) : std::nullopt;
}

// Where and when an event was recorded.
struct EventSource {
  std::optional<int64_t> stream;
  std::optional<Nanos> recorded_at;
};

class SyncReader {
 public:
  SyncReader(const DeviceActivity& activity, Timeline& timeline)
      : activity_(activity),
        marks_(activity.stream_marks),
        timeline_(timeline),
        names_waiters_(std::ranges::any_of(activity.sync_details, &SyncDetail::is_stream_wait)) {
    std::ranges::stable_sort(marks_, {}, PlaceOfMark);
  }

  void Read(const std::vector<FoldedCall>& calls) {
    if (names_waiters_) NameStreams(calls);
    for (const RuntimeCall& call : activity_.runtime_calls) {
      if (call.effect == Effect::kEventRecord) AddRecord(call);
      if (call.effect == Effect::kStreamWait) AddWait(call);
      if (call.effect == Effect::kDeviceSync) AddSync(call, HostSync::Scope::kDevice);
      if (call.effect == Effect::kStreamSync) AddSync(call, HostSync::Scope::kStream);
      if (call.effect == Effect::kEventSync) AddSync(call, HostSync::Scope::kEvent);
    }
    std::erase_if(timeline_.event_records,
                  [&](const EventRecord& record) { return awaited_records_.contains(record.at); });
    std::ranges::stable_sort(timeline_.event_records, {}, &EventRecord::at);
    std::ranges::stable_sort(timeline_.stream_waits, {}, &StreamWait::at);
  }

  // PyTorch makes a call's own stream wait for the caller's before it opens the `nccl:` annotation.
  // The waits inside that are NCCL's.
  void FindCallersStream(FoldedCall& call) {
    if (!call.launch || call.on_callers_stream || call.is_through_binding()) return;
    const Nest& nest = call.nests.front();
    const Layer* annotation = nest.at(Level::kAnnotation);
    const Nanos opened = annotation ? annotation->place.time->start : call.launch->start;
    std::vector<StreamWait>& waits = timeline_.stream_waits;
    auto wait = std::ranges::lower_bound(waits, call.issue.time->start, {}, &StreamWait::at);
    while (wait != waits.end() && wait->at < call.launch->start &&
           wait->thread != call.issue.thread)
      ++wait;
    if (wait == waits.end() || wait->at >= call.launch->start) {
      // NCCL2's record does not say, but each of its asynchronous calls has such a wait.
      call.on_callers_stream = !nest.First(&Layer::asynchronous).value_or(!nest.nccl2_record());
      return;
    }
    call.on_callers_stream = wait->at >= opened;
    const StreamMark* mark = MarkBefore(wait->thread, wait->at);
    if (call.on_callers_stream || !StreamOf(mark) || mark->action != Action::kCall ||
        mark->span.start < call.issue.time->start) {
      return;
    }
    wait->on_stream = StreamOf(mark);
    wait->recorded_at = wait->at;
  }

 private:
  using Effect = RuntimeCall::Effect;
  using Action = StreamMark::Action;

  static std::pair<int32_t, Nanos> PlaceOfMark(const StreamMark& mark) {
    return {mark.thread, mark.span.start};
  }

  // The last mark that `thread` began by `time`, or null.
  const StreamMark* MarkBefore(int32_t thread, Nanos time) const {
    const auto next = std::ranges::upper_bound(marks_, std::pair(thread, time), {}, PlaceOfMark);
    return next != marks_.begin() && next[-1].thread == thread ? &next[-1] : nullptr;
  }

  const StreamMark* MarkAround(const RuntimeCall& call) const {
    const StreamMark* mark = MarkBefore(call.thread, call.span.start);
    return mark && call.span.start < mark->span.end ? mark : nullptr;
  }

  // The profiler drops the waits of a stream that ran no work, and so never names it.
  void NameStreams(const std::vector<FoldedCall>& calls) {
    for (const DeviceOp& op : timeline_.device_ops) named_streams_.insert(op.stream);
    for (const FoldedCall& call : calls) {
      if (call.stream) named_streams_.insert(*call.stream);
    }
    for (const RuntimeCall& call : activity_.runtime_calls) {
      if (call.effect != Effect::kStreamWait) continue;
      const int64_t stream = DetailOf(call, activity_).stream;
      if (stream >= 0) named_streams_.insert(stream);
      drops_waits_ |= stream < 0;
      const StreamMark* mark = MarkAround(call);
      if (mark == nullptr || mark->stream == 0) continue;
      if (stream >= 0) {
        marked_streams_[mark->stream] = stream;
      } else if (mark->action == Action::kWait) {
        marked_streams_.try_emplace(mark->stream, kIdleStream - mark->stream);
      }
    }
  }

  std::optional<int64_t> StreamOf(const StreamMark* mark) const {
    const auto found = mark ? marked_streams_.find(mark->stream) : marked_streams_.end();
    return found == marked_streams_.end() ? std::nullopt : std::optional(found->second);
  }

  // Absent for an event that was recorded before the profiler started.
  std::optional<EventSource> SourceOf(const SyncDetail& detail, const StreamMark* mark) {
    EventSource source{IfKnown(detail.on_stream)};
    if (source.stream && drops_waits_ && !named_streams_.contains(*source.stream)) {
      source.stream = kIdleStream;
    }
    if (detail.record_correlation >= 0) {
      const std::optional<RuntimeCall> record =
          WithCorrelation(activity_.runtime_calls, detail.record_correlation);
      if (!record) return std::nullopt;
      source.recorded_at = record->span.start;
    }
    if (mark && mark->event != 0) {
      const auto marked = marked_events_.find(mark->event);
      if (marked == marked_events_.end())
        return source.recorded_at ? std::optional(source) : std::nullopt;
      if (marked->second.stream) source.stream = marked->second.stream;
      source.recorded_at = marked->second.recorded_at;
    }
    if (source.recorded_at) awaited_records_.insert(*source.recorded_at);
    return source;
  }

  void AddRecord(const RuntimeCall& call) {
    const StreamMark* mark = MarkAround(call);
    if (mark && mark->action == Action::kRecord && mark->event != 0) {
      marked_events_[mark->event] = {StreamOf(mark), call.span.start};
    } else if (mark == nullptr || mark->action != Action::kName) {
      timeline_.event_records.push_back({call.span.start, call.thread});
    }
  }

  void AddWait(const RuntimeCall& call) {
    const StreamMark* mark = MarkAround(call);
    if (mark && mark->action == Action::kName) return;
    const SyncDetail detail = DetailOf(call, activity_);
    std::optional<EventSource> source = SourceOf(detail, mark);
    if (!source) return;
    StreamWait wait{call.span.start,     IfKnown(detail.stream), source->stream,
                    source->recorded_at, IfKnown(detail.event),  call.thread};
    if (!wait.stream && names_waiters_) wait.stream = StreamOf(mark).value_or(kIdleStream);
    timeline_.stream_waits.push_back(wait);
  }

  void AddSync(const RuntimeCall& call, HostSync::Scope scope) {
    HostSync sync{call.span, call.thread, scope};
    const SyncDetail detail = DetailOf(call, activity_);
    const StreamMark* mark = MarkAround(call);
    if (scope == HostSync::Scope::kStream) {
      sync.stream = detail.stream >= 0 ? detail.stream : StreamOf(mark);
    } else if (scope == HostSync::Scope::kEvent) {
      // Without a source it waits for work from before the recording, if for any.
      const EventSource source =
          SourceOf(detail, mark).value_or(EventSource{kIdleStream, Nanos::min()});
      sync.stream = source.stream;
      sync.recorded_at = source.recorded_at;
      sync.event = IfKnown(detail.event);
    }
    timeline_.host_syncs.push_back(sync);
  }

  const DeviceActivity& activity_;
  std::vector<StreamMark> marks_;
  Timeline& timeline_;
  // Whether the profile has `cuda_sync` events for stream waits.
  const bool names_waiters_;
  bool drops_waits_ = false;
  std::set<int64_t> named_streams_;
  // From the capture's numbers.
  std::map<int32_t, int64_t> marked_streams_;
  std::map<int64_t, EventSource> marked_events_;
  std::set<Nanos> awaited_records_;
};

// Takes the runtime calls of one thread in order.
class PollFinder {
 public:
  PollFinder(const DeviceActivity& activity, const PackedList<HostOperator>& operators,
             Timeline& timeline)
      : activity_(activity), operators_(operators), timeline_(timeline) {}

  void Add(const RuntimeCall& call) {
    if (call.effect == RuntimeCall::Effect::kQuery) {
      AddQuery(call);
    } else {
      EndRun();
    }
    previous_ = call;
  }

  // The allocator and the back ends ask about a few events in a row, and wait for none. A thread
  // that waits either asks many times, or sleeps between its queries.
  void EndRun() {
    constexpr int kManyQueries = 4;
    constexpr Nanos kShortestSpin = std::chrono::microseconds(100);
    constexpr Nanos kShortestSleep = std::chrono::microseconds(500);
    if (queries_ == 0) return;
    const bool spins = queries_ >= kManyQueries && run_.span.duration() >= kShortestSpin;
    const bool sleeps = run_.last_miss && run_.span.end - *run_.last_miss >= kShortestSleep;
    run_.scope = spins || sleeps ? HostSync::Scope::kPoll : HostSync::Scope::kQuery;
    if (spins || sleeps || follows_wait_) timeline_.host_syncs.push_back(run_);
    queries_ = 0;
  }

 private:
  bool RanOperatorBefore(const RuntimeCall& call) const {
    const auto start = [](const HostOperator& op) { return op.span.start; };
    const auto first = std::ranges::upper_bound(operators_, previous_->span.start, {}, start);
    for (const HostOperator& op : std::ranges::subrange(first, operators_.end())) {
      if (op.span.start > call.span.start) break;
      if (op.thread == call.thread) return true;
    }
    return false;
  }

  void AddQuery(const RuntimeCall& call) {
    const SyncDetail detail = DetailOf(call, activity_);
    const bool goes_on = previous_ && !RanOperatorBefore(call);
    if (!goes_on || (run_.event && detail.event >= 0 && detail.event != run_.event)) EndRun();
    if (queries_++ == 0) {
      run_ = {.span = call.span, .thread = call.thread};
      follows_wait_ = goes_on && previous_->effect == RuntimeCall::Effect::kStreamWait;
    } else {
      run_.last_miss = previous_->span.start;
      run_.span.end = call.span.end;
    }
    if (detail.event >= 0) run_.event = detail.event;
    const std::optional<RuntimeCall> record =
        WithCorrelation(activity_.runtime_calls, detail.record_correlation);
    if (!record) return;
    run_.stream = IfKnown(detail.on_stream);
    run_.recorded_at = record->span.start;
  }

  const DeviceActivity& activity_;
  const PackedList<HostOperator>& operators_;
  Timeline& timeline_;
  std::optional<RuntimeCall> previous_;
  HostSync run_;
  int64_t queries_ = 0;
  bool follows_wait_ = false;
};

}  // namespace

void AddSynchronisation(const DeviceActivity& activity, std::vector<FoldedCall>& calls,
                        Timeline& timeline) {
  SyncReader reader(activity, timeline);
  reader.Read(calls);
  const auto is_stream_wait = [](const RuntimeCall& call) {
    return call.effect == RuntimeCall::Effect::kStreamWait;
  };
  if (std::ranges::none_of(activity.runtime_calls, is_stream_wait)) return;
  for (FoldedCall& call : calls) reader.FindCallersStream(call);
}

void AddPolls(const DeviceActivity& activity, const PackedList<HostOperator>& operators,
              Timeline& timeline) {
  std::map<int32_t, PollFinder> threads;
  for (const RuntimeCall& call : activity.runtime_calls) {
    threads.try_emplace(call.thread, activity, operators, timeline).first->second.Add(call);
  }
  for (auto& [thread, finder] : threads) finder.EndRun();
}

}  // namespace commreplay::pytorch
