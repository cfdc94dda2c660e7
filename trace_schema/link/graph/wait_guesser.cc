#include "trace_schema/link/graph/wait_guesser.h"

#include <algorithm>
#include <utility>

namespace commreplay {
namespace {

// These bound the work for one wait.
constexpr size_t kMostStreams = 8;
constexpr size_t kMostOpenEvents = 256;
constexpr int32_t kLookAhead = 16;

// The current stream of a rank that launches nothing but calls.
constexpr int64_t kUnseenStream = -1;

int64_t BusiestStream(const Activities& activities) {
  std::vector<int64_t> counts(activities.queues.size());
  for (const Activity& activity : activities.all)
    counts[activity.queue] += activity.on_current_stream;
  const auto most = std::ranges::max_element(counts);
  if (most == counts.end() || *most == 0) return kUnseenStream;
  return *activities.queues[most - counts.begin()].stream;
}

}  // namespace

WaitGuesser::WaitGuesser(const RankRecord& record, const Activities& activities,
                         const StreamOrder& order)
    : record_(record),
      all_(activities.all),
      order_(order),
      main_stream_(BusiestStream(activities)) {}

void WaitGuesser::OnIssue(int32_t index) {
  const Activity& activity = all_[index];
  Thread& thread = threads_[activity.thread];
  thread.just_recorded.reset();
  if (activity.on_current_stream) {
    thread.stream = order_.StreamOf(activity.queue);
    Touch(*thread.stream);
    thread.waited.clear();
  } else if (activity.is_call()) {
    const RecordedCall& call = record_.calls[activity.call];
    if (call.wait || CompletesOnPosting(call)) return;
    Remember({.stream = order_.StreamOf(activity.queue).value_or(kUnseenStream),
              .held = {index},
              .recorded_at = activity.issued,
              .is_call = true});
  }
}

void WaitGuesser::OnRecord(Nanos at, int32_t thread) {
  const int64_t stream = CurrentStream(thread);
  Remember({stream, order_.HeldAt(stream, at), at});
  threads_[thread].just_recorded = at;
}

WaitGuesser::Guess WaitGuesser::ForWaitOnCall(const HostEvent& event) {
  const Source call{.held = {event.activity}};
  threads_[event.thread].just_recorded.reset();
  const std::optional<int64_t> stated =
      event.stream_wait ? event.stream_wait->stream : std::nullopt;
  const Activity& activity = all_[event.activity];
  if (stated) return {*stated, call.held};
  if (activity.on_current_stream && record_.calls[activity.call].on_callers_stream) {
    return {*order_.StreamOf(activity.queue), call.held};
  }
  NodeList& waited = threads_[event.thread].waited;
  if (waited.size() == kMostStreams) waited.erase(waited.begin());
  waited.push_back(event.activity);
  const int64_t before = CurrentStream(event.thread);
  const int64_t next = NextStream(event.thread);
  // Without a runtime call to place it, the wait is just before the thread's next launch.
  if (event.stream_wait == nullptr && FitOf(WaiterOn(next), call.held) != Fit::kContradicted) {
    return {next, call.held};
  }
  Streams streams = {next, before, main_stream_};
  if (const auto caller = caller_of_.find(event.activity); caller != caller_of_.end()) {
    streams.insert(streams.begin() + (next == before ? 1 : 0), caller->second);
  }
  const std::vector<Waiter> waiters = WaitersOn(streams);
  const Choice choice = Choose(waiters, {&call, 1}, Fit::kNeedless);
  if (choice.waiter == nullptr) return {};
  return {choice.waiter->stream, call.held};
}

WaitGuesser::Guess WaitGuesser::ForWait(const StreamWait& wait) {
  const std::vector<Waiter> waiters = WaitersOn(
      wait.stream ? Streams{*wait.stream} : LikelyStreams({NextStream(wait.thread), main_stream_}));
  std::vector<Source> sources;
  const bool is_named = wait.on_stream && wait.recorded_at;
  if (is_named) {
    AddStreamsAt({*wait.on_stream}, wait.recorded_at, sources);
  } else {
    sources = SourcesFor(wait.recorded_at, wait.event, wait.thread);
  }
  threads_[wait.thread].just_recorded.reset();
  if (is_named && wait.stream) return {*wait.stream, std::move(sources.front().held)};
  const Choice choice = Choose(waiters, sources, Fit::kPossible);
  Guess guess{(choice.waiter ? *choice.waiter : waiters.front()).stream,
              Accept(choice, wait.event)};
  // A stream that waits may pass that on, through an event or a call, before it runs anything.
  if (guess.stream == kIdleStream) Touch(guess.stream);
  return guess;
}

NodeList WaitGuesser::ForCall(int32_t index) {
  const int32_t thread = all_[index].thread;
  std::vector<Source> sources;
  AddStreamsAt(LikelyStreams({CurrentStream(thread), NextStream(thread), main_stream_}),
               std::nullopt, sources);
  const Waiter waiter = WaiterFor(index);
  const Choice choice = Choose({&waiter, 1}, sources, Fit::kNeedless);
  NodeList held = threads_[thread].waited;
  // Without the launch there are no runtime calls either, and so no sign of a change of stream.
  const Source* source = record_.calls[all_[index].call].launch ? choice.source : &sources.front();
  if (source == nullptr) return held;
  caller_of_[index] = source->stream;
  held.insert(held.end(), source->held.begin(), source->held.end());
  return held;
}

NodeList WaitGuesser::ForHost(const HostSync& sync) {
  const Waiter host{
      .queue = StreamOrder::kHost,
      .ready = sync.last_miss.value_or(sync.span.start) - (sync.last_miss ? kClockError : Nanos(0)),
      .resumed = sync.span.end + kClockError};
  std::vector<Source> sources;
  if (sync.scope == HostSync::Scope::kStream) {
    AddStreamsAt(LikelyStreams({CurrentStream(sync.thread), main_stream_}), std::nullopt, sources);
    const Choice choice = Choose({&host, 1}, sources, Fit::kNeedless);
    return choice.source ? choice.source->held : NodeList();
  }
  sources = SourcesFor(sync.recorded_at, sync.event, sync.thread);
  std::erase_if(sources, [](const Source& source) { return source.is_call; });
  threads_[sync.thread].just_recorded.reset();
  Choice choice = Choose({&host, 1}, sources, Fit::kNeedless);
  // The event may be one that the marks describe, or be recorded on another stream than it seemed.
  std::vector<Source> streams;
  AddStreamsAt(LikelyStreams({}), sync.recorded_at, streams);
  const Choice whole_stream = Choose({&host, 1}, streams, Fit::kNeedless);
  if (choice.fit != Fit::kConfirmed && whole_stream.fit == Fit::kConfirmed) choice = whole_stream;
  return Accept(choice, sync.event);
}

void WaitGuesser::Touch(int64_t stream) {
  if (!recent_.empty() && recent_.front() == stream) return;
  recent_.erase(std::ranges::remove(recent_, stream).begin(), recent_.end());
  if (recent_.size() == kMostStreams) recent_.pop_back();
  recent_.insert(recent_.begin(), stream);
}

void WaitGuesser::Remember(Source source) {
  if (open_.size() == kMostOpenEvents) open_.pop_front();
  open_.push_back(std::move(source));
}

int64_t WaitGuesser::CurrentStream(int32_t thread) const {
  const auto found = threads_.find(thread);
  return found == threads_.end() ? main_stream_ : found->second.stream.value_or(main_stream_);
}

// Streams belong to the process, so a thread that launches no more hands its stream to the next.
int64_t WaitGuesser::NextStream(int32_t thread) const {
  std::optional<int64_t> of_another;
  const int32_t end = std::min<int32_t>(order_.position() + kLookAhead, std::ssize(all_));
  for (int32_t index = order_.position(); index < end; ++index) {
    if (!all_[index].on_current_stream) continue;
    if (all_[index].thread == thread) return *order_.StreamOf(all_[index].queue);
    if (!of_another) of_another = order_.StreamOf(all_[index].queue);
  }
  return of_another.value_or(CurrentStream(thread));
}

WaitGuesser::Streams WaitGuesser::LikelyStreams(Streams first) const {
  first.insert(first.end(), recent_.begin(), recent_.end());
  Streams streams;
  for (const int64_t stream : first) {
    if (std::ranges::find(streams, stream) == streams.end()) streams.push_back(stream);
  }
  return streams;
}

WaitGuesser::Waiter WaitGuesser::WaiterOn(int64_t stream) const {
  const int32_t queue = order_.QueueOf(stream);
  const int32_t next = order_.NextToIssue(queue);
  if (next != kNoIndex) return WaiterFor(next);
  return {.stream = stream, .queue = queue, .awaited = order_.AwaitedBy(stream)};
}

WaitGuesser::Waiter WaitGuesser::WaiterFor(int32_t index) const {
  const Activity& activity = all_[index];
  const std::optional<int64_t> stream = order_.StreamOf(activity.queue);
  Waiter waiter{stream.value_or(kUnseenStream), activity.queue,
                activity.issued + activity.launch_duration};
  if (stream) waiter.awaited = order_.AwaitedBy(*stream);
  if (activity.is_call() && !record_.calls[activity.call].work) return waiter;
  waiter.resumed = activity.span.start + kRounding;
  const int32_t last = order_.LastIssued(activity.queue);
  if (last != kNoIndex) waiter.ready = std::max(waiter.ready, all_[last].span.end);
  waiter.ready = order_.EndOf(waiter.awaited, waiter.ready);
  return waiter;
}

std::vector<WaitGuesser::Waiter> WaitGuesser::WaitersOn(const Streams& streams) const {
  std::vector<Waiter> waiters;
  for (const int64_t stream : streams) waiters.push_back(WaiterOn(stream));
  return waiters;
}

void WaitGuesser::AddStreamsAt(const Streams& streams, std::optional<Nanos> time,
                               std::vector<Source>& sources) const {
  for (const int64_t stream : streams) {
    sources.push_back({stream, order_.HeldAt(stream, time.value_or(Nanos::max())), time});
  }
}

// An event that is recorded inside a call's operator, after the launch, is the call's end.
std::vector<WaitGuesser::Source> WaitGuesser::SourcesAt(Nanos recorded_at) const {
  const auto so_far = std::ranges::subrange(all_.begin(), all_.begin() + order_.position());
  const auto next = std::ranges::upper_bound(so_far, recorded_at, {}, &Activity::issued);
  Streams first;
  if (next != so_far.begin()) {
    const Activity& last = next[-1];
    const std::optional<int64_t> stream = order_.StreamOf(last.queue);
    const bool is_inside = last.is_call() && recorded_at < record_.calls[last.call].issue.time->end;
    if (stream && is_inside) return {{*stream, order_.HeldAt(*stream, recorded_at), recorded_at}};
    if (last.on_current_stream) first.push_back(*stream);
  }
  std::vector<Source> sources;
  AddStreamsAt(LikelyStreams(first), recorded_at, sources);
  return sources;
}

std::vector<WaitGuesser::Source> WaitGuesser::SourcesFor(std::optional<Nanos> recorded_at,
                                                         std::optional<int64_t> event,
                                                         int32_t thread) const {
  if (recorded_at) return SourcesAt(*recorded_at);
  std::vector<Source> sources;
  const auto known = event ? by_event_.find(*event) : by_event_.end();
  const auto own = threads_.find(thread);
  // `wait_stream` records an event and waits for it at once.
  if (own != threads_.end() && own->second.just_recorded) {
    AddStreamsAt(LikelyStreams({}), own->second.just_recorded, sources);
  }
  if (known != by_event_.end()) {
    // An event is usually recorded on the same stream each time.
    for (auto open = open_.rbegin(); open != open_.rend(); ++open) {
      if (open->stream == known->second.stream && open->recorded_at > known->second.recorded_at)
        sources.push_back(*open);
    }
    sources.push_back(known->second);
  }
  sources.insert(sources.end(), open_.begin(), open_.end());
  if (last_awaited_) sources.push_back(*last_awaited_);
  // Old profilers do not show where events are recorded.
  if (record_.timeline->event_records.empty())
    AddStreamsAt(LikelyStreams({}), std::nullopt, sources);
  return sources;
}

WaitGuesser::Fit WaitGuesser::FitOf(const Waiter& waiter, const NodeList& causes) const {
  if (waiter.resumed) {
    const Nanos end = order_.EndOf(causes, Nanos::min());
    if (end > *waiter.resumed) return Fit::kContradicted;
    const Nanos slack = waiter.queue == StreamOrder::kHost ? kClockError : kRounding;
    const Nanos stall = *waiter.resumed - slack - waiter.ready;
    if (stall > kWakeUp && end > waiter.ready &&
        *waiter.resumed - slack - end <= WakeUpAfter(stall)) {
      return Fit::kConfirmed;
    }
  }
  const auto is_new = [&](int32_t cause) {
    return !order_.Follows(waiter.queue, cause) &&
           std::ranges::none_of(waiter.awaited, [&](int32_t other) {
             return all_[other].queue == all_[cause].queue && other >= cause;
           });
  };
  return std::ranges::any_of(causes, is_new) ? Fit::kPossible : Fit::kNeedless;
}

WaitGuesser::Choice WaitGuesser::Choose(std::span<const Waiter> waiters,
                                        std::span<const Source> sources, Fit least) const {
  Choice best;
  Nanos best_delay = Nanos::max();
  for (const Waiter& waiter : waiters) {
    for (const Source& source : sources) {
      const Fit fit = FitOf(waiter, source.held);
      if (fit == Fit::kConfirmed) {
        const Nanos delay = *waiter.resumed - order_.EndOf(source.held, Nanos::min());
        if (best.fit == Fit::kConfirmed && delay + kRounding >= best_delay) continue;
        best_delay = delay;
        best = {&waiter, &source, fit};
      } else if (fit > best.fit && best.fit < least) {
        best = {&waiter, &source, fit};
      }
    }
  }
  return best;
}

NodeList WaitGuesser::Accept(const Choice& choice, std::optional<int64_t> event) {
  ++unnamed_.count;
  unnamed_.unconfirmed += choice.fit != Fit::kConfirmed;
  if (choice.source == nullptr) return {};
  const Source& source = *choice.source;
  for (const int32_t cause : source.held) {
    const Activity& activity = all_[cause];
    if (choice.fit != Fit::kPossible || !activity.is_call()) continue;
    const RecordedCall& call = record_.calls[activity.call];
    if (call.work && !FirstNeed(call) && order_.StreamOf(activity.queue) != main_stream_ &&
        !order_.Follows(choice.waiter->queue, cause)) {
      ++unnamed_.calls_in_doubt;
      const Nanos whole = std::max(record_.timeline->host_extent.end, all_.back().span.end) -
                          record_.timeline->host_extent.start;
      unnamed_.share_in_doubt +=
          ToMicros(activity.span.duration()) / std::max(ToMicros(whole), 1.0);
    }
  }
  std::erase_if(open_, [&](const Source& open) { return open.recorded_at == source.recorded_at; });
  if (event) by_event_[*event] = source;
  last_awaited_ = source;
  return source.held;
}

}  // namespace commreplay
