#include <algorithm>
#include <iterator>
#include <map>
#include <span>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/nearly_sorted.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/kineto/cuda_graphs.h"
#include "trace_schema/readers/pytorch/kineto/device_activity.h"
#include "trace_schema/readers/pytorch/kineto/synchronisation.h"
#include "trace_schema/readers/pytorch/names.h"
#include "trace_schema/readers/pytorch/omissions.h"

namespace commreplay::pytorch {
namespace {

// Finds the first runtime call of a correlation.
class RuntimeCallFinder {
 public:
  // `calls` is sorted by correlation.
  explicit RuntimeCallFinder(const PackedList<RuntimeCall>& calls) : calls_(calls) {}

  std::optional<RuntimeCall> Find(int64_t correlation) {
    if (correlation < 0) return std::nullopt;
    // Kernels run in about the order of their launches, so most lie just after the last one found.
    const size_t near_end = std::min(last_ + 8, calls_.size());
    size_t index = last_;
    while (index < near_end && calls_[index].correlation < correlation) ++index;
    if (index == last_ || index == near_end) {
      index = std::ranges::lower_bound(calls_, correlation, {}, &RuntimeCall::correlation) -
              calls_.begin();
    }
    if (index == calls_.size() || calls_[index].correlation != correlation) return std::nullopt;
    last_ = index;
    return calls_[index];
  }

 private:
  const PackedList<RuntimeCall>& calls_;
  size_t last_ = 0;
};

// Finds the call that launched a kernel or a copy. The kernel's name is no evidence.
class KernelOwners {
 public:
  explicit KernelOwners(std::vector<FoldedCall>& calls) {
    for (FoldedCall& call : calls) {
      if (!call.launches_kernel()) continue;
      by_thread_[call.issue.thread].push_back(&call);
      all_.push_back(&call);
      for (const Nest& nest : call.nests) {
        for (const Layer* layer : nest.Witnesses()) {
          if (layer->external_id && !call.is_binding_without_size())
            by_external_id_[*layer->external_id] = &call;
        }
      }
    }
  }

  FoldedCall* WithExternalId(int64_t id) const {
    const auto found = by_external_id_.find(id);
    return found == by_external_id_.end() ? nullptr : found->second;
  }

  FoldedCall* Around(const RuntimeCall& launch) const {
    FoldedCall* call = LatestBefore(launch);
    return call && launch.span.start <= call->issue.time->end ? call : nullptr;
  }

  FoldedCall* OfKernel(const RuntimeCall& launch) const {
    FoldedCall* call = LatestBefore(launch);
    if (call == nullptr || call->is_binding_without_size()) return nullptr;
    if (launch.span.start <= call->issue.time->end) return call;
    // A batch launches when it closes, after its last operator.
    const bool launches_later =
        call->issue.thread == launch.thread && !call->launch && !call->is_through_binding();
    return launches_later ? call : nullptr;
  }

 private:
  FoldedCall* LatestBefore(const RuntimeCall& launch) const {
    // Some profiles number a thread differently in its runtime calls.
    const auto thread = by_thread_.find(launch.thread);
    const std::vector<FoldedCall*>& calls = thread == by_thread_.end() ? all_ : thread->second;
    const auto next =
        std::ranges::upper_bound(calls, launch.span.start, {},
                                 [](const FoldedCall* call) { return call->issue.time->start; });
    return next == calls.begin() ? nullptr : next[-1];
  }

  std::vector<FoldedCall*> all_;
  std::map<int32_t, std::vector<FoldedCall*>> by_thread_;
  std::map<int64_t, FoldedCall*> by_external_id_;
};

// Sorts the events of the device into the work of calls, of graphs, and the rest.
class DeviceEventSorter {
 public:
  DeviceEventSorter(const DeviceActivity& activity, const PackedList<HostOperator>& operators,
                    std::vector<FoldedCall>& calls, Timeline& timeline, OmissionCounter& omissions,
                    Notes& notes)
      : activity_(activity),
        operators_(operators),
        timeline_(timeline),
        omissions_(omissions),
        notes_(notes),
        owners_(calls),
        launches_(activity.runtime_calls),
        has_graphs_(std::ranges::count(activity.runtime_calls, RuntimeCall::Effect::kGraphLaunch,
                                       &RuntimeCall::effect) > 0) {}

  void Add(const DeviceEvent& event) {
    const TimeSpan host = timeline_.host_extent;
    if (event.is_timed && (event.span.start < host.start - kMaxDuration ||
                           event.span.end > host.end + kMaxDuration)) {
      AddNote(notes_, NoteCode::kInvalidEvents, "GPU events with impossible times were skipped.");
      return;
    }
    const std::optional<RuntimeCall> launch = launches_.Find(event.correlation);
    if (launch && launch->effect == RuntimeCall::Effect::kGraphLaunch) {
      graphs_.try_emplace(event.correlation, GraphLaunch{*launch})
          .first->second.events.push_back(event);
    } else if (FoldedCall* call = event.is_nccl ? OwnerOf(event, launch) : nullptr) {
      Give(event, launch, *call);
    } else if (FoldedCall* copier = launch ? CopierOf(event, *launch) : nullptr) {
      copies_.push_back({event, launch, copier, false});
    } else {
      AddOtherWork(event, launch);
    }
  }

  // NCCL gives some collectives to the copy engines, and then launches no kernel.
  void SettleCopies() {
    for (Copy& copy : copies_) copy.is_work = !copy.call->launch;
    for (const Copy& copy : copies_) {
      if (copy.is_work) Give(copy.event, copy.launch, *copy.call);
      if (!copy.is_work) AddOtherWork(copy.event, copy.launch);
    }
  }

  // In order.
  std::vector<GraphLaunch> TakeGraphLaunches() {
    std::vector<GraphLaunch> graphs;
    for (auto& [correlation, graph] : graphs_) {
      PlaceUntimedEvents(graph);
      graphs.push_back(std::move(graph));
    }
    std::ranges::stable_sort(graphs, {}, [](const auto& graph) { return graph.launch.span.start; });
    return graphs;
  }

 private:
  struct Copy {
    DeviceEvent event;
    std::optional<RuntimeCall> launch;
    FoldedCall* call;
    bool is_work;
  };

  static void Give(const DeviceEvent& event, const std::optional<RuntimeCall>& launch,
                   FoldedCall& call) {
    call.ran = true;
    if (event.is_timed) call.AddWork(event.span, event.stream);
    if (launch && !call.launch) call.launch = launch->span;
  }

  DeviceEventDetail DetailOf(const DeviceEvent& event) const {
    return event.detail == kNoIndex ? DeviceEventDetail() : activity_.details[event.detail];
  }

  FoldedCall* OwnerOf(const DeviceEvent& kernel, const std::optional<RuntimeCall>& launch) const {
    if (launch) return owners_.OfKernel(*launch);
    // Before March 2024 the external id merely repeats the correlation.
    const int64_t id = DetailOf(kernel).external_id;
    return id == kernel.correlation ? nullptr : owners_.WithExternalId(id);
  }

  // The call for which NCCL made a copy. Those that PyTorch makes have an operator of their own.
  FoldedCall* CopierOf(const DeviceEvent& event, const RuntimeCall& launch) const {
    static const uint32_t pytorch_copy = NameHash("aten::copy_");
    FoldedCall* call = event.is_device_copy ? owners_.Around(launch) : nullptr;
    if (call == nullptr || Info(call->kind()).reduces || IsPointToPoint(call->kind()) ||
        call->is_through_binding() || call->issue.thread != launch.thread) {
      return nullptr;
    }
    const auto first =
        std::ranges::lower_bound(operators_, call->issue.time->start, {},
                                 [](const HostOperator& one) { return one.span.start; });
    for (const HostOperator& op : std::ranges::subrange(first, operators_.end())) {
      if (op.span.start > launch.span.start) break;
      if (op.name_hash == pytorch_copy && op.span.end >= launch.span.start) return nullptr;
    }
    return call;
  }

  void AddOtherWork(const DeviceEvent& event, const std::optional<RuntimeCall>& launch) {
    const PackedList<RuntimeCall>& recorded = activity_.runtime_calls;
    // It belongs to a step before the recording.
    const bool is_left_over = !launch && event.correlation >= 0 && !recorded.empty() &&
                              event.correlation < recorded.front().correlation;
    if (!is_left_over) {
      omissions_.Add(event, launch ? &*launch : nullptr);
    } else if (event.is_nccl) {
      AddNote(notes_, NoteCode::kCallsTrimmed,
              "NCCL kernels that were launched before the recording count as other GPU work.");
    }
    if (!event.is_timed) return;
    if (!launch) return timeline_.device_ops.push_back({event.span, event.stream});
    timeline_.device_ops.push_back({event.span, event.stream, launch->span, launch->thread});
    if (FoldedCall* call = has_graphs_ ? owners_.Around(*launch) : nullptr) call->ran = true;
    if (launch->effect == RuntimeCall::Effect::kBlockingCopy || event.copies_to_pageable) {
      timeline_.host_syncs.push_back(
          {launch->span, launch->thread, HostSync::Scope::kStream, event.stream});
    }
  }

  // They come first, at the time 0. Each goes after the node before it, so that calls keep their
  // order.
  void PlaceUntimedEvents(GraphLaunch& graph) const {
    if (graph.events.front().is_timed) return;
    std::map<int64_t, Nanos> end_of_node;
    for (const DeviceEvent& event : graph.events) {
      if (event.is_timed && event.is_nccl) end_of_node[DetailOf(event).node] = event.span.end;
    }
    for (DeviceEvent& event : graph.events) {
      if (event.is_timed) continue;
      const auto next = end_of_node.lower_bound(DetailOf(event).node);
      const Nanos time =
          next == end_of_node.begin() ? graph.launch.span.start : std::prev(next)->second;
      event.span = {time, time};
    }
    std::ranges::stable_sort(graph.events, {}, [](const DeviceEvent& e) { return e.span.start; });
  }

  const DeviceActivity& activity_;
  const PackedList<HostOperator>& operators_;
  Timeline& timeline_;
  OmissionCounter& omissions_;
  Notes& notes_;
  const KernelOwners owners_;
  RuntimeCallFinder launches_;
  const bool has_graphs_;
  std::vector<Copy> copies_;
  // By correlation.
  std::map<int64_t, GraphLaunch> graphs_;
};

}  // namespace

void AttachDeviceActivity(DeviceActivity activity, const PackedList<HostOperator>& operators,
                          FoldedTrace& trace, Timeline& timeline, OmissionCounter& omissions,
                          Notes& notes) {
  const auto start = [](const auto& item) { return item.span.start; };
  const TimeSpan host = timeline.host_extent;
  activity.runtime_calls.EraseIf([&](const RuntimeCall& call) {
    return call.span.start < host.start - kMaxDuration || call.span.end > host.end + kMaxDuration;
  });
  SortNearlySorted(activity.runtime_calls,
                   [](const RuntimeCall& call) { return call.correlation; });
  SortNearlySorted(activity.events, start);
  SortNearlySorted(activity.sync_details,
                   [](const SyncDetail& detail) { return detail.correlation; });
  if (!activity.events.empty()) omissions.ExpectDeviceEvents();

  DeviceEventSorter sorter(activity, operators, trace.calls, timeline, omissions, notes);
  activity.events.Drain([&](const DeviceEvent& event) { sorter.Add(event); });
  sorter.SettleCopies();
  std::vector<GraphLaunch> graphs = sorter.TakeGraphLaunches();
  FindGraphCalls(activity, graphs, trace, notes);
  for (const GraphLaunch& graph : graphs) {
    for (size_t i = 0; i < graph.events.size(); ++i) {
      if (graph.call_of_event[i] == kNoIndex) omissions.Add(graph.events[i], &graph.launch);
    }
  }
  UnfoldGraphs(graphs, trace.calls, timeline, notes);
  SortNearlySorted(timeline.device_ops, start);

  AddSynchronisation(activity, trace.calls, timeline);
  AddPolls(activity, operators, timeline);
  std::ranges::stable_sort(timeline.host_syncs, {}, start);
  timeline.full_queue = std::move(activity.full_queue);
  SortNearlySorted(timeline.full_queue, [](const TimeSpan& span) { return span.start; });
}

}  // namespace commreplay::pytorch
