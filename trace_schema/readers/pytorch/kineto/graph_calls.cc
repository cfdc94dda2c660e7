#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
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
  // The runtime's calls show the capture, or a launch has been paired with it.
  bool is_certain = false;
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
    if (call.work || call.launch) open.reset();
    if (call.work || call.launch || !call.launches_kernel()) continue;
    const TimeSpan issue = *call.issue.time;
    const TimeSpan* capture = SpanAround(captures, issue.start);
    if (capture == nullptr && !captures.empty()) continue;
    const auto later = std::ranges::upper_bound(
        launches, issue.start, {}, [](const GraphLaunch& one) { return one.launch.span.start; });
    const std::pair place(capture, later - launches.begin());
    if (std::exchange(open, place) != place) {
      passes.push_back({.span = capture ? *capture : issue, .is_certain = capture != nullptr});
    }
    passes.back().calls.push_back(&call);
    passes.back().span.end = std::max(passes.back().span.end, issue.end);
  }
  return passes;
}

bool HaveSameCalls(const CapturePass& a, const CapturePass& b) {
  const auto describe = [](const FoldedCall* call) {
    const Nest& nest = call->nests.front();
    const auto total = [&](Tensors Layer::*side) {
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
      graphs_by_kernels_[kernels.size()].insert(DetailOf(launch, kernels.front()).graph);
    }
  }

  void Find(GraphLaunch& launch, Notes& notes) {
    launch.call_of_event.assign(launch.events.size(), kNoIndex);
    const std::vector<size_t> kernels = NcclKernelsOf(launch);
    CapturePass* pass = PassOf(launch, kernels);
    if (pass == nullptr) return TakeAnnotations(launch);
    pass->is_certain = true;
    auto kernel = kernels.begin();
    for (const FoldedCall* call : pass->calls) {
      for (size_t left = KernelsOf(*call); left > 0; --left) {
        launch.call_of_event[*kernel++] = static_cast<int32_t>(launch.calls.size());
      }
      launch.calls.push_back({.nests = call->nests, .batching = call->batching});
    }
    AddNote(notes, NoteCode::kGraphCallsPaired,
            "The NCCL kernels of a CUDA graph are paired, in order, with the calls that were made "
            "while it was captured.");
  }

  void RemovePasses(std::span<const GraphLaunch> launches) && {
    std::vector<TimeSpan> spans;
    for (const CapturePass& pass : passes_) {
      if (!pass.is_certain) continue;
      spans.push_back(pass.span);
      if (!launches.empty() && pass.span.end <= launches.front().launch.span.start) {
        trace_.captured_at = pass.span.end;
      }
    }
    std::erase_if(trace_.calls, [&](const FoldedCall& call) {
      return !call.work && !call.launch && call.nests.front().fabric() != Fabric::kHost &&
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

  // An annotation must agree with its call. A kernel's name only decides between passes.
  bool Fits(const CapturePass& pass, const GraphLaunch& launch, std::span<const size_t> kernels,
            bool by_name) const {
    for (const FoldedCall* call : pass.calls) {
      const DeviceEventDetail& detail = DetailOf(launch, kernels.front());
      kernels = kernels.subspan(KernelsOf(*call));
      const Layer* tag = detail.annotation.get();
      if (tag && (tag->kind != call->kind() || tag->group.name != HintOf(*call).name)) return false;
      const bool has_own_kernel = Info(call->kind()).reduces || call->kind() == Kind::kAllGather;
      if (by_name && has_own_kernel && detail.named_kind != call->kind()) return false;
    }
    return true;
  }

  // Null unless just one can have made the graph.
  CapturePass* PassOf(const GraphLaunch& launch, std::span<const size_t> kernels) {
    if (kernels.empty()) return nullptr;
    std::vector<CapturePass*> passes = passes_by_kernels_[kernels.size()];
    // Graphs are numbered as they are made.
    const std::set<int64_t>& graphs = graphs_by_kernels_[kernels.size()];
    if (graphs.size() > passes.size()) return nullptr;
    if (graphs.size() == passes.size()) {
      const int64_t graph = DetailOf(launch, kernels.front()).graph;
      passes = {passes[std::distance(graphs.begin(), graphs.find(graph))]};
    }
    std::erase_if(passes, [&](const CapturePass* pass) {
      return pass->span.end > launch.launch.span.start || !Fits(*pass, launch, kernels, false);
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
  // Both by the number of NCCL kernels.
  std::map<size_t, std::vector<CapturePass*>> passes_by_kernels_;
  std::map<size_t, std::set<int64_t>> graphs_by_kernels_;
};

}  // namespace

void FindGraphCalls(const DeviceActivity& activity, std::span<GraphLaunch> launches,
                    FoldedTrace& trace, Notes& notes) {
  GraphCallFinder finder(activity, launches, trace);
  for (GraphLaunch& launch : launches) finder.Find(launch, notes);
  std::move(finder).RemovePasses(launches);
}

}  // namespace commreplay::pytorch
