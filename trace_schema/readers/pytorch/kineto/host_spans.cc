#include "trace_schema/readers/pytorch/kineto/kineto.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "trace_schema/model/note_codes.h"

namespace commreplay::pytorch {
namespace {

// How many calls may lie between a call and the start of its work, in a profile without ids.
constexpr size_t kMaxQueuedCalls = 1024;

// Gloo carries out a reduce_scatter as all_reduces, and a monitored barrier as sends and receives.
bool CanCarryOut(const Layer& span, const FoldedCall& call) {
  if (call.nests.front().at(Level::kRecord)) return false;
  if (!span.kind || span.kind == call.kind()) return true;
  return (call.kind() == Kind::kReduceScatter && span.kind == Kind::kAllReduce) ||
         (call.kind() == Kind::kBarrier && IsPointToPoint(*span.kind));
}

bool SizesAgree(const Layer& span, const FoldedCall& call) {
  const Tensors& inputs = call.nests.front().First(&Layer::inputs);
  return span.kind != call.kind() || !span.inputs || !inputs ||
         TotalElements(*span.inputs) == TotalElements(*inputs);
}

bool Fits(const Layer& span, const FoldedCall& call) {
  // Only a call that is carried out in parts has more than one span.
  if (call.work && span.kind == call.kind()) return false;
  return CanCarryOut(span, call) && SizesAgree(span, call);
}

class CallFinder {
 public:
  explicit CallFinder(std::vector<FoldedCall>& calls) : calls_(calls) {
    for (FoldedCall& call : calls) {
      if (call.issue.record_function_id != 0) by_id_[call.issue.record_function_id] = &call;
    }
  }

  FoldedCall* Find(const Layer& span) const {
    return span.place.record_function_id != 0 && !by_id_.empty() ? ById(span) : ByTime(span);
  }

 private:
  // The annotation takes its id on the caller's thread, inside the call.
  FoldedCall* ById(const Layer& span) const {
    auto next = by_id_.upper_bound(span.place.record_function_id);
    for (size_t tried = 0; next != by_id_.begin() && tried < kMaxQueuedCalls; ++tried) {
      FoldedCall* call = (--next)->second;
      if (Fits(span, *call)) return call;
    }
    return nullptr;
  }

  // Workers take calls in order, so the span is that of the oldest call that still lacks one.
  FoldedCall* ByTime(const Layer& span) const {
    const size_t end =
        std::ranges::upper_bound(calls_, span.place, Precedes, &FoldedCall::issue) - calls_.begin();
    FoldedCall* oldest_idle = nullptr;
    FoldedCall* latest_in_parts = nullptr;
    for (size_t i = end; i > 0 && end - i < kMaxQueuedCalls; --i) {
      FoldedCall& call = calls_[i - 1];
      if (!Fits(span, call)) continue;
      if (call.issue.thread == span.place.thread) return &call;
      const bool synchronous = call.nests.front().First(&Layer::asynchronous) == false;
      if (synchronous && i < end && calls_[i].issue.thread == call.issue.thread) continue;
      if (!call.work) oldest_idle = &call;
      if (!latest_in_parts && span.kind != call.kind()) latest_in_parts = &call;
    }
    return oldest_idle ? oldest_idle : latest_in_parts;
  }

  std::vector<FoldedCall>& calls_;
  std::map<int64_t, FoldedCall*> by_id_;
};

// A wait leaves no event. It is taken to begin when its thread last finished something else.
void AddWaits(std::vector<FoldedCall>& calls, const PackedList<HostOperator>& operators) {
  const auto is_waited_span = [](const FoldedCall& call) {
    return call.work && IsPointToPoint(call.kind());
  };
  if (std::ranges::none_of(calls, is_waited_span)) return;
  std::vector<std::pair<int32_t, Nanos>> ends;
  for (const HostOperator& op : operators) ends.emplace_back(op.thread, op.span.end);
  for (const FoldedCall& call : calls) {
    ends.emplace_back(call.issue.thread, call.issue.time->end);
    if (is_waited_span(call)) ends.emplace_back(call.issue.thread, call.work->end);
  }
  std::ranges::sort(ends);
  for (FoldedCall& call : calls) {
    if (!is_waited_span(call) || call.wait) continue;
    const Nanos end = std::max(call.work->end, call.issue.time->end);
    const auto next = std::ranges::lower_bound(ends, std::pair(call.issue.thread, end));
    Nanos start = call.issue.time->end;
    if (next != ends.begin() && next[-1].first == call.issue.thread) {
      start = std::max(start, next[-1].second);
    }
    call.wait = Place{.thread = call.issue.thread, .time = TimeSpan{start, end}};
  }
}

void Attach(const Layer& span, FoldedCall& call, Notes& notes) {
  call.nests.front().Add(span);
  const bool on_worker = !span.kind || !IsPointToPoint(*span.kind);
  call.AddWork(*span.place.time,
               on_worker ? std::optional<int64_t>(span.place.thread) : std::nullopt);
  if (IsPointToPoint(call.kind())) {
    // The message is posted before its span opens, and the thread often loses its core in between.
    const Layer* mark = call.nests.front().mark();
    call.work->start =
        std::min(call.work->start, mark ? mark->place.time->end : call.issue.time->start);
    AddNote(notes, NoteCode::kGlooMessageTimes,
            "Gloo records a send or receive until it is waited for, so one that was over by then "
            "is taken to have lasted as long as others of its size.");
  }
}

}  // namespace

void AttachHostSpans(FoldedTrace& trace, const PackedList<HostOperator>& operators, Notes& notes) {
  if (trace.host_spans.empty()) return;
  // Before 1.13 there were no c10d operators, and the annotations are all that shows a call.
  const bool has_operators = std::ranges::any_of(trace.calls, [](const FoldedCall& call) {
    return call.nests.front().at(Level::kOperator) != nullptr;
  });
  const CallFinder finder(trace.calls);
  std::vector<FoldedCall> own_calls;
  for (const Layer* span : trace.host_spans) {
    if (FoldedCall* call = finder.Find(*span)) {
      Attach(*span, *call, notes);
    } else if (!has_operators && span->kind) {
      FoldedCall& own =
          own_calls.emplace_back(FoldedCall{.nests = {Nest(*span)}, .issue = span->place});
      own.issue.time->end = own.issue.time->start;
      if (IsPointToPoint(*span->kind)) own.batching = Batching::kUnrecorded;
      Attach(*span, own, notes);
    } else {
      AddNote(notes, NoteCode::kStrayHostWork,
              "Gloo or MPI work that belongs to no recorded call is not replayed.");
    }
  }
  trace.calls.insert(trace.calls.end(), own_calls.begin(), own_calls.end());
  std::ranges::stable_sort(trace.calls, Precedes, &FoldedCall::issue);
  AddWaits(trace.calls, operators);
}

}  // namespace commreplay::pytorch
