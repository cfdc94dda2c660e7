#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/kineto/cuda_graphs.h"

namespace commreplay::pytorch {
namespace {

// A node starts within this time of the end of the last one that it depends on.
constexpr Nanos kEdgeLatency = std::chrono::microseconds(20);

// The streams that the host launched other work on.
class EagerStreams {
 public:
  explicit EagerStreams(const Timeline& timeline) {
    for (const DeviceOp& op : timeline.device_ops) {
      if (op.launch) launches_.emplace_back(op.launch->start, op.stream);
      if (op.launch) streams_.insert(op.stream);
    }
    std::ranges::sort(launches_);
  }

  // The profile does not name the stream of a launch, but CUDA tends to run one branch on it.
  std::optional<int64_t> StreamOf(const GraphLaunch& graph) const {
    for (const DeviceEvent& event : graph.events) {
      if (streams_.contains(event.stream)) return event.stream;
    }
    if (launches_.empty()) return std::nullopt;
    const auto next = std::ranges::lower_bound(launches_, graph.launch.span.start, {},
                                               &std::pair<Nanos, int64_t>::first);
    return (next == launches_.begin() ? *next : next[-1]).second;
  }

 private:
  std::vector<std::pair<Nanos, int64_t>> launches_;
  std::set<int64_t> streams_;
};

// Gives the events of one launch a nanosecond each, in the order of their starts, and one before
// each for its waits.
class GraphUnfolder {
 public:
  GraphUnfolder(GraphLaunch& graph, int64_t caller, Timeline& timeline)
      : graph_(graph),
        events_(graph.events),
        caller_(caller),
        timeline_(timeline),
        holds_back_work_(events_.size()) {}

  void Unfold() {
    for (size_t index = 0; index < events_.size(); ++index) {
      if (events_[index].is_timed) AddEdges(index);
      Issue(index);
    }
    for (const auto& [stream, events] : by_stream_) {
      if (stream != caller_) AddWait(events_.size(), caller_, stream, IssueTime(events.back()));
    }
  }

  // The time of the calls that ended before other work began, which may or may not have needed
  // them.
  Nanos TimeInDoubt() const {
    Nanos doubt{0};
    Nanos last_start = Nanos::min();
    for (size_t index = events_.size(); index-- > 0;) {
      const TimeSpan span = events_[index].span;
      if (!IsCall(index)) {
        last_start = std::max(last_start, span.start);
      } else if (!holds_back_work_[index] && span.end <= last_start) {
        doubt += span.duration();
      }
    }
    return doubt;
  }

 private:
  bool IsCall(size_t index) const { return graph_.call_of_event[index] != kNoIndex; }

  Nanos IssueTime(size_t index) const { return graph_.launch.span.start + Nanos(2 * index + 1); }

  void AddWait(size_t before, int64_t stream, int64_t on_stream, Nanos recorded_at) {
    timeline_.stream_waits.push_back({.at = IssueTime(before) - Nanos(1),
                                      .stream = stream,
                                      .on_stream = on_stream,
                                      .recorded_at = recorded_at,
                                      .thread = graph_.launch.thread});
  }

  // Of the events so far, on any stream.
  std::optional<size_t> LastEndedBy(Nanos time) const {
    const auto end = [&](size_t index) { return events_[index].span.end; };
    std::optional<size_t> last;
    for (const auto& [stream, events] : by_stream_) {
      const auto later = std::ranges::upper_bound(events, time, {}, end);
      if (later != events.begin() && (!last || end(later[-1]) > end(*last))) last = later[-1];
    }
    return last;
  }

  // The profile shows no edges, so a node is taken to depend on the one that ended last before it.
  void AddEdges(size_t index) {
    const DeviceEvent& event = events_[index];
    std::vector<size_t>& own = by_stream_[event.stream];
    if (own.empty() && event.stream != caller_) {
      AddWait(index, event.stream, caller_, graph_.launch.span.start);
    }
    // Calls in a row on the stream of the compute all hold it back.
    for (auto earlier = own.rbegin(); !IsCall(index) && earlier != own.rend(); ++earlier) {
      if (holds_back_work_[*earlier]) break;
      holds_back_work_[*earlier] = true;
    }
    const std::optional<size_t> cause = LastEndedBy(event.span.start);
    own.push_back(index);
    if (!cause || events_[*cause].stream == event.stream) return;
    if (!IsCall(index) && event.span.start - events_[*cause].span.end > kEdgeLatency) return;
    holds_back_work_[*cause] = true;
    AddWait(index, event.stream, events_[*cause].stream, IssueTime(*cause));
  }

  void Issue(size_t index) {
    const DeviceEvent& event = events_[index];
    const TimeSpan issue{IssueTime(index), IssueTime(index)};
    if (!IsCall(index)) {
      if (!event.is_timed) return;
      timeline_.device_ops.push_back({event.span, event.stream, issue, graph_.launch.thread});
      return;
    }
    FoldedCall& call = graph_.calls[graph_.call_of_event[index]];
    if (event.is_timed) call.AddWork(event.span, event.stream);
    if (call.in_graph) return;
    call.in_graph = call.on_callers_stream = true;
    call.issue = {.thread = graph_.launch.thread, .time = issue};
    call.launch = issue;
  }

  GraphLaunch& graph_;
  const std::vector<DeviceEvent>& events_;
  const int64_t caller_;
  Timeline& timeline_;
  std::map<int64_t, std::vector<size_t>> by_stream_;
  std::vector<bool> holds_back_work_;
};

}  // namespace

void UnfoldGraphs(std::span<GraphLaunch> launches, std::vector<FoldedCall>& calls,
                  Timeline& timeline, Notes& notes) {
  if (launches.empty()) return;
  const EagerStreams eager(timeline);
  const int64_t first_stream = launches.front().events.front().stream;
  Nanos in_doubt{0};
  Nanos running{0};
  for (GraphLaunch& graph : launches) {
    GraphUnfolder unfolder(graph, eager.StreamOf(graph).value_or(first_stream), timeline);
    unfolder.Unfold();
    in_doubt += unfolder.TimeInDoubt();
    running += graph.events.back().span.end - graph.events.front().span.start;
    std::ranges::move(graph.calls, std::back_inserter(calls));
  }
  std::ranges::stable_sort(calls, Precedes, &FoldedCall::issue);
  if (100 * ToMicros(in_doubt) > ToMicros(running)) {
    AddNote(notes, NoteCode::kStreamWaitsUnknown,
            "The profile does not show which kernels of a CUDA graph wait for the calls that ran "
            "beside them. Only the graph's end is taken to, so a step on a slower network may be "
            "longer than it seems.");
  }
}

}  // namespace commreplay::pytorch
