#include "trace_schema/readers/pytorch/kineto/kineto.h"

#include <algorithm>
#include <set>
#include <vector>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/names.h"
#include "trace_schema/readers/pytorch/recording.h"

// A wait for one of gloo's collectives leaves no event, only a pause between operators. The call's
// span is closed by a worker thread, which on a busy host may get to that after the wait is over.

namespace commreplay::pytorch {
namespace {

// How far back the pauses during a call are searched.
constexpr ptrdiff_t kMaxPausesInCall = 4096;

bool IsTimedHostCollective(const FoldedCall& call) {
  return call.work && !IsPointToPoint(call.kind()) && call.nests.front().fabric() == Fabric::kHost;
}

bool IsSynchronous(const FoldedCall& call) {
  return call.nests.front().First(&Layer::asynchronous) == false;
}

// A time in which no thread that issues calls ran an operator, or was known to wait.
struct Pause {
  TimeSpan span;
  bool is_wait = false;
};

std::vector<Pause> FindPauses(const std::vector<FoldedCall>& calls, const Observations& seen) {
  std::set<int32_t> issuing_threads;
  std::vector<TimeSpan> busy = {{seen.host_extent->end, seen.host_extent->end}};
  for (const FoldedCall& call : calls) {
    issuing_threads.insert(call.issue.thread);
    busy.push_back(*call.issue.time);
    if (call.wait && call.wait->time) busy.push_back(*call.wait->time);
  }
  for (const HostOperator& op : seen.operators) {
    if (issuing_threads.contains(op.thread)) busy.push_back(op.span);
  }
  for (const Step& step : seen.steps) busy.push_back({step.place.time->end, step.place.time->end});
  std::ranges::sort(busy, {}, &TimeSpan::start);
  std::vector<Pause> pauses;
  Nanos free_at = busy.front().end;
  for (const TimeSpan span : busy) {
    if (span.start > free_at) pauses.push_back({{free_at, span.start}});
    free_at = std::max(free_at, span.end);
  }
  return pauses;
}

// DDP issues its calls from the nodes that accumulate gradients, and waits when backward is over.
struct GradientHook {
  TimeSpan span;
  Nanos backward_end{0};
};

std::vector<GradientHook> FindGradientHooks(const Observations& seen) {
  const uint32_t accumulates =
      NameHash("autograd::engine::evaluate_function: torch::autograd::AccumulateGrad");
  std::vector<HostOperator> nodes;
  for (const StepEvidence& each : seen.step_evidence) {
    if (each.sign != StepSign::kBackward || !each.time) continue;
    nodes.push_back({*each.time, 0, each.name_hash, each.thread});
  }
  std::ranges::sort(nodes, {}, [](const HostOperator& node) { return node.span.start; });
  std::vector<GradientHook> hooks;
  auto op = seen.operators.begin();
  // A backward pass is a run of nodes with no operator of their thread between them.
  for (auto node = nodes.begin(); node != nodes.end();) {
    const size_t first_hook = hooks.size();
    Nanos end = node->span.end;
    for (bool interrupted = false; node != nodes.end() && !interrupted;) {
      if (node->name_hash == accumulates) hooks.push_back({node->span});
      end = std::max(end, node->span.end);
      if (++node == nodes.end()) break;
      for (; op != seen.operators.end() && (*op).span.start < node->span.start; ++op) {
        interrupted |= (*op).span.start >= end && (*op).thread == node->thread;
      }
    }
    for (GradientHook& hook : std::span(hooks).subspan(first_hook)) hook.backward_end = end;
  }
  return hooks;
}

class WaitFinder {
 public:
  WaitFinder(const std::vector<FoldedCall>& calls, const Observations& seen)
      : pauses_(FindPauses(calls, seen)), hooks_(FindGradientHooks(seen)) {}

  // For a call whose wait is known: it was over when that returned.
  void EndByKnownWait(FoldedCall& call) {
    TimeSpan& work = *call.work;
    if (call.wait && call.wait->time) {
      const Nanos returned = call.wait->time->end;
      if (returned > work.start) work.end = std::min(work.end, returned);
      return;
    }
    const auto pause = FirstToEndAfter(call.issue.time->end);
    if (pause == pauses_.end() || pause->span.start >= work.end) return;
    if (work.end <= pause->span.end) {
      // What is left of the pause may be a wait for another call.
      pause->span.start = work.end;
    } else if (work.end - pause->span.end <= pause->span.duration()) {
      work.end = std::max(work.start, pause->span.end);
      pause->span.start = pause->span.end;
    }
  }

  // The host waited if the call fills most of the pause in which it ends, and that pause is longer
  // than those that the host takes anyway.
  void FindWaitAtEnd(FoldedCall& call) {
    const Nanos end = call.work->end;
    const auto pause = FirstToEndAfter(end - Nanos(1));
    if (pause == pauses_.end()) return;
    const Nanos start = std::max(pause->span.start, EarliestWait(call));
    if (start >= end || end - start < pause->span.end - end) return;
    const Pause* longest = LongestUnexplained(call, pause);
    if (longest != nullptr && longest->span.duration() >= end - start) return;
    pause->is_wait = true;
    call.idle_since = start;
  }

  // Or the span closed late, soon after a pause that nothing else explains.
  void FindWaitBeforeEnd(FoldedCall& call) {
    Pause* pause = LongestUnexplained(call, FirstToEndAfter(call.work->end - Nanos(1)));
    if (pause == nullptr) return;
    const Nanos start = std::max(pause->span.start, EarliestWait(call));
    const Nanos paused = pause->span.end - std::max(start, call.work->start);
    if (call.work->end - pause->span.end > paused / 2) return;
    pause->is_wait = true;
    call.idle_since = start;
    call.work->end = pause->span.end;
  }

  // A bucket of gradients that did not hold the host up would have, had it been slower.
  void FindWaitAfterBackward(FoldedCall& call) {
    const GradientHook* hook = HookOf(call);
    if (hook == nullptr) return;
    const auto pause = FirstToEndAfter(call.work->end - Nanos(1));
    call.idle_since =
        std::max(hook->backward_end, pause == pauses_.end() ? call.work->end : pause->span.start);
  }

 private:
  using PauseIterator = std::vector<Pause>::iterator;

  PauseIterator FirstToEndAfter(Nanos time) {
    return std::ranges::upper_bound(pauses_, time, {}, [](const Pause& p) { return p.span.end; });
  }

  const GradientHook* HookOf(const FoldedCall& call) const {
    const auto next = std::ranges::upper_bound(hooks_, call.issue.time->start, {},
                                               [](const auto& hook) { return hook.span.start; });
    return next != hooks_.begin() && call.issue.time->end <= next[-1].span.end ? &next[-1]
                                                                               : nullptr;
  }

  // Where cores are few, the worker that ends a call pauses the backward pass to do so.
  Nanos EarliestWait(const FoldedCall& call) const {
    const GradientHook* hook = HookOf(call);
    return hook && call.work->end > hook->span.end ? hook->backward_end : call.issue.time->end;
  }

  // Of the pauses before `end` in which the host can have waited for the call. May be null.
  Pause* LongestUnexplained(const FoldedCall& call, PauseIterator end) {
    const auto first = FirstToEndAfter(std::max(EarliestWait(call), call.work->start));
    Pause* longest = nullptr;
    for (auto pause = end; pause > first && end - pause < kMaxPausesInCall;) {
      if ((--pause)->is_wait) continue;
      if (!longest || pause->span.duration() > longest->span.duration()) longest = &*pause;
    }
    return longest;
  }

  std::vector<Pause> pauses_;
  const std::vector<GradientHook> hooks_;
};

// A program waits for its calls in the order of their issue, so for those that were over already
// it waited no later than for the next. `calls` is in that order.
void AddWaitsInOrder(std::span<FoldedCall* const> calls) {
  const FoldedCall* next = nullptr;
  for (FoldedCall* call : std::views::reverse(calls)) {
    if (call->idle_since) {
      next = call;
    } else if (next != nullptr && call->work->end <= next->work->end) {
      call->idle_since = std::max(*next->idle_since, call->work->end);
    }
  }
}

}  // namespace

void InferHostWaits(std::vector<FoldedCall>& calls, const Observations& seen, Notes& notes) {
  if (std::ranges::none_of(calls, IsTimedHostCollective)) return;
  WaitFinder finder(calls, seen);
  std::vector<FoldedCall*> unwaited;
  for (FoldedCall& call : calls) {
    if (!IsTimedHostCollective(call)) continue;
    if (call.wait || IsSynchronous(call)) {
      finder.EndByKnownWait(call);
    } else {
      unwaited.push_back(&call);
    }
  }
  for (const auto find : {&WaitFinder::FindWaitAtEnd, &WaitFinder::FindWaitBeforeEnd,
                          &WaitFinder::FindWaitAfterBackward}) {
    for (FoldedCall* call : unwaited) {
      if (!call->idle_since) (finder.*find)(*call);
    }
  }
  AddWaitsInOrder(unwaited);
  if (std::ranges::any_of(unwaited, &std::optional<Nanos>::has_value, &FoldedCall::idle_since)) {
    AddNote(notes, NoteCode::kGlooWaitsInferred,
            "Gloo records no waits. A thread that sat idle until a call ended is taken to have "
            "waited for it, and DDP to wait for its buckets when the backward pass is over.");
  }
}

}  // namespace commreplay::pytorch
