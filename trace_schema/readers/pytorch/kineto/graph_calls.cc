#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/calls/nest_ops.h"
#include "trace_schema/readers/pytorch/kineto/cuda_graphs.h"

namespace commreplay::pytorch {
namespace {

// Consecutive calls that launched no kernel, though each has a partner.
struct CapturePass {
  std::vector<const FoldedCall*> calls;
  TimeSpan span;
  // The runtime's calls show the capture.
  bool is_marked = false;
  bool is_paired = false;
  // It lacks the server's all-reduces, for a graph in which those are custom kernels.
  bool needs_bypass = false;
};

// From cudaStreamBeginCapture to cudaStreamEndCapture, in order. Those that overlap are one.
std::vector<TimeSpan> CaptureSpans(const DeviceActivity& activity) {
  std::vector<TimeSpan> spans;
  int open = 0;
  for (const RuntimeCall& call : activity.runtime_calls) {
    if (call.effect == RuntimeCall::Effect::kBeginCapture && open++ == 0) {
      spans.push_back(call.span);
    } else if (call.effect == RuntimeCall::Effect::kEndCapture && open > 0 && --open == 0) {
      spans.back().end = call.span.end;
    }
  }
  return spans;
}

// The one of `spans`, which are in order, that holds `time`, or null.
const TimeSpan* SpanAround(const std::vector<TimeSpan>& spans, Nanos time) {
  const auto next = std::ranges::upper_bound(spans, time, {}, &TimeSpan::start);
  return next != spans.begin() && time <= next[-1].end ? &next[-1] : nullptr;
}

std::vector<CapturePass> FindPasses(const DeviceActivity& activity,
                                    std::span<const GraphLaunch> launches,
                                    const std::vector<FoldedCall>& calls) {
  const std::vector<TimeSpan> captures = CaptureSpans(activity);
  std::vector<CapturePass> passes;
  std::optional<std::pair<const TimeSpan*, ptrdiff_t>> open;
  for (const FoldedCall& call : calls) {
    if (call.ran) open.reset();
    if (call.ran || !call.launches_kernel()) continue;
    const TimeSpan issue = *call.issue.time;
    const TimeSpan* capture = SpanAround(captures, issue.start);
    if (capture == nullptr && !captures.empty()) continue;
    const auto later = std::ranges::upper_bound(
        launches, issue.start, {}, [](const GraphLaunch& one) { return one.launch.span.start; });
    const std::pair place(capture, later - launches.begin());
    if (std::exchange(open, place) != place) {
      passes.push_back({.span = capture ? *capture : issue, .is_marked = capture != nullptr});
    }
    passes.back().calls.push_back(&call);
    passes.back().span.end = std::max(passes.back().span.end, issue.end);
  }
  std::vector<CapturePass> readings;
  for (CapturePass& pass : passes) {
    readings.push_back(pass);
    pass.needs_bypass = std::erase_if(pass.calls, [](const FoldedCall* call) {
                          return call->is_through_binding() && call->kind() == Kind::kAllReduce;
                        }) > 0;
    if (pass.needs_bypass) readings.push_back(std::move(pass));
  }
  return readings;
}

bool HaveSameCalls(const CapturePass& a, const CapturePass& b) {
  const auto describe = [](const FoldedCall* call) {
    const Nest& nest = call->nests.front();
    const auto total = [&](Tensors Layer::* side) {
      return nest.First(side) ? TotalElements(*nest.First(side)) : 0;
    };
    return std::tuple(call->kind(), call->nests.size(), HintOf(*call).name, total(&Layer::inputs),
                      total(&Layer::outputs), nest.First(&Layer::type));
  };
  return std::ranges::equal(a.calls, b.calls, {}, describe, describe);
}

// NCCL2 launches a kernel for each tensor of a coalesced call.
size_t KernelsOf(const FoldedCall& call) {
  return IsPointToPoint(call.kind()) ? 1 : call.nests.size();
}

class GraphCallFinder {
 public:
  GraphCallFinder(const DeviceActivity& activity, std::span<const GraphLaunch> launches,
                  FoldedTrace& trace)
      : details_(activity.details),
        trace_(trace),
        passes_(FindPasses(activity, launches, trace.calls)) {
    for (CapturePass& pass : passes_) {
      size_t kernels = 0;
      for (const FoldedCall* call : pass.calls) kernels += KernelsOf(*call);
      passes_by_kernels_[kernels].push_back(&pass);
    }
    for (const GraphLaunch& launch : launches) {
      const std::vector<size_t> kernels = NcclKernelsOf(launch);
      if (kernels.empty()) continue;
      graphs_by_kernels_[kernels.size()].try_emplace(DetailOf(launch, kernels.front()).graph,
                                                     launch.launch.span.start);
    }
  }

  void Find(GraphLaunch& launch, Notes& notes) {
    launch.call_of_event.assign(launch.events.size(), kNoIndex);
    const std::vector<size_t> kernels = NcclKernelsOf(launch);
    CapturePass* pass = PassOf(launch, kernels);
    if (pass == nullptr) return TakeAnnotations(launch);
    pass->is_paired = true;
    auto kernel = kernels.begin();
    for (const FoldedCall* call : pass->calls) {
      const bool is_kept = !call->is_binding_without_size();
      for (size_t left = KernelsOf(*call); left > 0; --left, ++kernel) {
        if (is_kept) launch.call_of_event[*kernel] = static_cast<int32_t>(launch.calls.size());
      }
      if (is_kept) launch.calls.push_back({.nests = call->nests, .batching = call->batching});
    }
    if (pass->is_marked) {
      AddNote(
          notes, NoteCode::kGraphCallsPaired,
          "A CUDA graph is taken to be the one that the profile shows being captured with as many "
          "calls, and its NCCL kernels are paired with those in order.");
    } else {
      AddNote(notes, NoteCode::kCapturePassAssumed,
              "The profile does not show a CUDA graph being captured, but as many calls without a "
              "kernel come before it as it has NCCL kernels. They are taken to be its calls.");
    }
  }

  void RemovePasses(std::span<const GraphLaunch> launches, Notes& notes) && {
    std::vector<TimeSpan> spans;
    for (const CapturePass& pass : passes_) {
      if (!pass.is_marked && !pass.is_paired) continue;
      spans.push_back(pass.span);
      if (!launches.empty() && pass.span.end <= launches.front().launch.span.start) {
        trace_.captured_at = pass.span.end;
      }
    }
    if (spans.empty()) return;
    AddNote(
        notes, NoteCode::kCapturePassSkipped,
        "The calls that were made while a CUDA graph was captured did not run, and are left out.");
    std::erase_if(trace_.calls, [&](const FoldedCall& call) {
      return !call.ran && call.nests.front().fabric() != Fabric::kHost &&
             SpanAround(spans, call.issue.time->start);
    });
    std::erase_if(trace_.waits,
                  [&](const Layer* wait) { return SpanAround(spans, wait->place.time->start); });
  }

 private:
  const DeviceEventDetail& DetailOf(const GraphLaunch& launch, size_t event) const {
    return details_[launch.events[event].detail];
  }

  // In the order of their capture, as far as the profile numbers the graph's nodes.
  std::vector<size_t> NcclKernelsOf(const GraphLaunch& launch) const {
    std::vector<size_t> kernels;
    for (size_t i = 0; i < launch.events.size(); ++i) {
      if (launch.events[i].is_nccl && launch.events[i].detail != kNoIndex) kernels.push_back(i);
    }
    std::ranges::stable_sort(kernels, {}, [&](size_t i) { return DetailOf(launch, i).node; });
    return kernels;
  }

  // An annotation must agree with its call. A kernel's name is weaker evidence.
  bool Fits(const CapturePass& pass, const GraphLaunch& launch, std::span<const size_t> kernels,
            bool by_name) const {
    for (const FoldedCall* call : pass.calls) {
      const DeviceEventDetail& detail = DetailOf(launch, kernels.front());
      kernels = kernels.subspan(KernelsOf(*call));
      const Layer* tag = detail.annotation.get();
      if (tag && (tag->kind != call->kind() || tag->group.name != HintOf(*call).name)) return false;
      // Uneven calls run as broadcasts or reduces, and a barrier as an all-reduce.
      const std::optional<Kind> named = detail.named_kind;
      const bool tells = named && !Info(*named).rooted() && call->kind() != Kind::kBarrier;
      if (by_name && tells && named != call->kind()) return false;
    }
    return true;
  }

  // Null unless just one can have made the graph.
  CapturePass* PassOf(const GraphLaunch& launch, std::span<const size_t> kernels) {
    if (kernels.empty()) return nullptr;
    std::vector<CapturePass*> passes = passes_by_kernels_[kernels.size()];
    const bool has_bypass = std::ranges::any_of(
        launch.events, [](const DeviceEvent& event) { return event.bypass.has_value(); });
    std::erase_if(passes,
                  [&](const CapturePass* pass) { return pass->needs_bypass && !has_bypass; });
    // Graphs are numbered as they are made.
    const std::map<int64_t, Nanos>& graphs = graphs_by_kernels_[kernels.size()];
    const auto graph = graphs.find(DetailOf(launch, kernels.front()).graph);
    if (graphs.size() > passes.size()) return nullptr;
    if (graphs.size() == passes.size()) passes = {passes[std::distance(graphs.begin(), graph)]};
    const Nanos first_launch = graph->first >= 0 ? graph->second : launch.launch.span.start;
    std::erase_if(passes, [&](const CapturePass* pass) {
      return pass->span.end > first_launch || !Fits(*pass, launch, kernels, !pass->is_marked);
    });
    if (passes.size() > 1) {
      const auto named = [&](const CapturePass* pass) {
        return Fits(*pass, launch, kernels, true);
      };
      if (std::ranges::any_of(passes, named)) std::erase_if(passes, std::not_fn(named));
    }
    const auto is_like_last = [&](const CapturePass* pass) {
      return HaveSameCalls(*pass, *passes.back());
    };
    return !passes.empty() && std::ranges::all_of(passes, is_like_last) ? passes.back() : nullptr;
  }

  // A call's copies have its annotation too. They are its work only if it has no kernel.
  void TakeAnnotations(GraphLaunch& launch) {
    using Key = std::tuple<std::string_view, int64_t>;
    std::map<Key, std::pair<int32_t, bool>> known;
    for (const bool kernels : {true, false}) {
      for (size_t i = 0; i < launch.events.size(); ++i) {
        if (launch.events[i].detail == kNoIndex || launch.events[i].is_nccl != kernels) continue;
        const std::shared_ptr<const Layer>& tag = DetailOf(launch, i).annotation;
        if (!tag || !tag->kind || (!kernels && (!tag->sequence || tag->group.size == 1))) continue;
        // Sends and receives have no number, and one kernel each.
        const Key key(tag->group.name, tag->sequence.value_or(-1 - static_cast<int64_t>(i)));
        const auto [entry, is_new] = known.try_emplace(key, launch.calls.size(), kernels);
        const auto [call, has_kernel] = entry->second;
        if (has_kernel == kernels) launch.call_of_event[i] = call;
        if (!is_new) continue;
        trace_.annotations.push_back(tag);
        launch.calls.push_back({.nests = {Nest(*tag)}});
      }
    }
  }

  const std::vector<DeviceEventDetail>& details_;
  FoldedTrace& trace_;
  std::vector<CapturePass> passes_;
  // These two are by the number of NCCL kernels.
  std::map<size_t, std::vector<CapturePass*>> passes_by_kernels_;
  // With the first launch of each, by its id.
  std::map<size_t, std::map<int64_t, Nanos>> graphs_by_kernels_;
};

}  // namespace

void FindGraphCalls(const DeviceActivity& activity, std::span<GraphLaunch> launches,
                    FoldedTrace& trace, Notes& notes) {
  GraphCallFinder finder(activity, launches, trace);
  for (GraphLaunch& launch : launches) finder.Find(launch, notes);
  std::move(finder).RemovePasses(launches, notes);
}

}  // namespace commreplay::pytorch
