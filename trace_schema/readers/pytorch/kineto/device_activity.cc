#include "trace_schema/readers/pytorch/kineto/device_activity.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "trace_schema/model/limits.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/readers/pytorch/kineto/nearly_sorted.h"
#include "trace_schema/readers/pytorch/kineto/synchronisation.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

using Effect = RuntimeCall::Effect;

// The year 2096. Twice this, in nanoseconds, still fits in 64 bits.
constexpr double kMaxMicros = 4e15;

[[gnu::always_inline]] inline std::optional<Nanos> MicrosToNanos(JsonView value) {
  const std::optional<double> micros = value.AsDouble();
  if (!micros || !(std::abs(*micros) < kMaxMicros)) return std::nullopt;
  // In two parts, because a double cannot hold the nanoseconds since the epoch.
  const auto whole = static_cast<int64_t>(*micros);
  // Rounds as llround does, without the call: doubling is exact.
  const auto halves = static_cast<int64_t>((*micros - static_cast<double>(whole)) * 1000 * 2);
  return Nanos(whole * 1000 + halves - halves / 2);
}

bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Finds the first runtime call of a correlation.
class RuntimeCallFinder {
 public:
  // `calls` is sorted by correlation.
  explicit RuntimeCallFinder(std::span<const RuntimeCall> calls) : calls_(calls) {}

  const RuntimeCall* Find(int64_t correlation) {
    if (correlation < 0) return nullptr;
    // Kernels run in about the order of their launches, so most lie just after the last one found.
    std::span<const RuntimeCall> range =
        calls_.subspan(last_, std::min<size_t>(8, calls_.size() - last_));
    if (range.empty() || correlation <= range.front().correlation ||
        correlation > range.back().correlation) {
      range = calls_;
    }
    const auto found = std::ranges::lower_bound(range, correlation, {}, &RuntimeCall::correlation);
    if (found == range.end() || found->correlation != correlation) return nullptr;
    last_ = &*found - calls_.data();
    return &*found;
  }

 private:
  std::span<const RuntimeCall> calls_;
  size_t last_ = 0;
};

// Finds the call that launched an NCCL kernel. The kernel's name is no evidence.
class KernelOwners {
 public:
  explicit KernelOwners(std::vector<FoldedCall>& calls) {
    for (FoldedCall& call : calls) {
      if (call.nests.front().fabric() == Fabric::kHost) continue;
      // A group of one launches no NCCL kernel.
      const Layer* record = call.nests.front().at(Level::kRecord);
      if (record && record->group.size == 1 && !IsPointToPoint(call.kind())) continue;
      by_thread_[call.issue.thread].push_back(&call);
      all_.push_back(&call);
      for (const Nest& nest : call.nests) {
        for (const Layer* layer : nest.Witnesses()) {
          if (layer->external_id) by_external_id_[*layer->external_id] = &call;
        }
      }
    }
  }

  FoldedCall* Find(const DeviceEvent& kernel, const RuntimeCall* launch) const {
    if (launch == nullptr) {
      // Before March 2024 the external id merely repeats the correlation.
      if (kernel.external_id == kernel.correlation) return nullptr;
      const auto found = by_external_id_.find(kernel.external_id);
      return found == by_external_id_.end() ? nullptr : found->second;
    }
    if (launch->effect == Effect::kGraphLaunch) return nullptr;
    // Some profiles number a thread differently in its runtime calls.
    const auto thread = by_thread_.find(launch->thread);
    const std::vector<FoldedCall*>& calls = thread == by_thread_.end() ? all_ : thread->second;
    const auto next =
        std::ranges::upper_bound(calls, launch->span.start, {},
                                 [](const FoldedCall* call) { return call->issue.time->start; });
    if (next == calls.begin()) return nullptr;
    FoldedCall* call = next[-1];
    // A batch launches when it closes, after its last operator.
    const bool inside = launch->span.start <= call->issue.time->end;
    return inside || (thread != by_thread_.end() && !call->work) ? call : nullptr;
  }

 private:
  std::vector<FoldedCall*> all_;
  std::map<int32_t, std::vector<FoldedCall*>> by_thread_;
  std::map<int64_t, FoldedCall*> by_external_id_;
};

void NoteStrayKernel(const RuntimeCall* launch, Notes& notes) {
  std::string_view origin = "that no PyTorch call launched";
  if (launch == nullptr) {
    origin = "whose launch was not recorded";
  } else if (launch->effect == Effect::kGraphLaunch) {
    origin = "inside CUDA graph launches (record with graphs turned off to get them)";
  }
  AddNote(notes, NoteCode::kStrayKernels,
          fmt::format("NCCL kernels {} are not replayed; their time counts as other GPU work.",
                      origin));
}

void AddDeviceEvents(DeviceActivity& activity, std::vector<FoldedCall>& calls, Timeline& timeline,
                     Notes& notes) {
  const KernelOwners owners(calls);
  const TimeSpan host = timeline.host_extent;
  RuntimeCallFinder launches(activity.runtime_calls);
  timeline.device_ops.reserve(activity.events.size());
  activity.events.Drain([&](const DeviceEvent& event) {
    if (event.span.start < host.start - kMaxDuration || event.span.end > host.end + kMaxDuration) {
      AddNote(notes, NoteCode::kInvalidEvents, "GPU events with impossible times were skipped.");
      return;
    }
    const RuntimeCall* launch = launches.Find(event.correlation);
    if (event.is_nccl) {
      if (FoldedCall* call = owners.Find(event, launch)) {
        call->AddWork(event.span, event.stream);
        if (launch && !call->launch) call->launch = launch->span;
        return;
      }
      NoteStrayKernel(launch, notes);
    }
    DeviceOp& op = timeline.device_ops.emplace_back(DeviceOp{event.span, event.stream});
    if (launch == nullptr) return;
    op.launch = launch->span;
    op.thread = launch->thread;
    const bool blocks = launch->effect == Effect::kBlockingCopy ||
                        (event.copies_to_pageable && launch->effect != Effect::kGraphLaunch);
    if (blocks) {
      timeline.host_syncs.push_back(
          {launch->span, launch->thread, HostSync::Scope::kStream, event.stream});
    }
  });
}

}  // namespace

void DeviceActivity::Append(DeviceActivity&& later) {
  events.Append(later.events);
  runtime_calls.Append(later.runtime_calls);
  sync_details.insert(sync_details.end(), later.sync_details.begin(), later.sync_details.end());
  stream_marks.insert(stream_marks.end(), later.stream_marks.begin(), later.stream_marks.end());
  full_queue.insert(full_queue.end(), later.full_queue.begin(), later.full_queue.end());
}

void DeviceActivity::Shift(Nanos offset) {
  const auto shift = [offset](TimeSpan& span) { span = {span.start + offset, span.end + offset}; };
  for (DeviceEvent& event : events) shift(event.span);
  for (RuntimeCall& call : runtime_calls) shift(call.span);
  for (StreamMark& mark : stream_marks) shift(mark.span);
  std::ranges::for_each(full_queue, shift);
}

std::optional<TimeSpan> SpanOf(JsonView start, JsonView duration) {
  const std::optional<Nanos> begin = MicrosToNanos(start);
  const std::optional<Nanos> length = MicrosToNanos(duration);
  if (!begin || !length || *length > kMaxDuration) return std::nullopt;
  // An operator that was still running when the profiler stopped can have a negative duration.
  return TimeSpan{*begin, *begin + std::max(*length, Nanos(0))};
}

bool IsDeviceCategory(std::string_view category) {
  return Equals(category, "kernel") || Equals(category, "gpu_memcpy") ||
         Equals(category, "gpu_memset") || Equals(category, "Kernel") ||
         Equals(category, "Memcpy") || Equals(category, "Memset");
}

DeviceEvent NewDeviceEvent(std::string_view name, TimeSpan span) {
  return {.span = span,
          .is_nccl = IsNcclKernel(name),
          .copies_to_pageable = name.starts_with("Memcpy DtoH") && Has(name, "Pageable")};
}

std::optional<Effect> EffectOf(std::string_view name) {
  if (Has(name, "GraphLaunch")) return Effect::kGraphLaunch;
  if (Has(name, "Launch")) return Effect::kOther;
  if (Has(name, "DeviceSynchronize") || Has(name, "CtxSynchronize")) return Effect::kDeviceSync;
  // Freeing memory waits for the device first.
  if (name.ends_with("Free") || name.ends_with("FreeHost")) return Effect::kDeviceSync;
  if (Has(name, "StreamSynchronize")) return Effect::kStreamSync;
  if (Has(name, "EventSynchronize")) return Effect::kEventSync;
  if (Has(name, "EventRecord")) return Effect::kEventRecord;
  if (Has(name, "StreamWaitEvent")) return Effect::kStreamWait;
  if (Has(name, "EventQuery") || Has(name, "StreamQuery")) return Effect::kQuery;
  if (Has(name, "Memcpy") && !Has(name, "Async")) return Effect::kBlockingCopy;
  // The rest is kept unless it is known to be idle: old profilers name new launch calls "INVALID".
  for (const std::string_view idle :
       {"Query", "Get", "Peek", "IsCapturing", "Occupancy", "Attribute"}) {
    if (Has(name, idle)) return std::nullopt;
  }
  return Effect::kOther;
}

void AttachDeviceActivity(DeviceActivity activity, std::span<const HostOperator> operators,
                          std::vector<FoldedCall>& calls, Timeline& timeline, Notes& notes) {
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
  AddDeviceEvents(activity, calls, timeline, notes);
  AddSynchronisation(activity, calls, timeline);
  AddPolls(activity, operators, timeline);
  std::ranges::stable_sort(timeline.host_syncs, {}, start);
  timeline.full_queue = std::move(activity.full_queue);
  SortNearlySorted(timeline.full_queue, [](const TimeSpan& span) { return span.start; });
}

}  // namespace commreplay::pytorch
