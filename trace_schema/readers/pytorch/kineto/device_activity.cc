#include "trace_schema/readers/pytorch/kineto/device_activity.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {
namespace {

using Effect = RuntimeCall::Effect;

bool Has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

void DeviceActivity::Append(DeviceActivity&& later) {
  if (details.empty() || later.details.empty()) {
    events.Append(std::move(later.events));
  } else {
    later.events.Drain([&](DeviceEvent event) {
      if (event.detail != kNoIndex) event.detail += static_cast<int32_t>(details.size());
      events.push_back(event);
    });
  }
  std::ranges::move(later.details, std::back_inserter(details));
  runtime_calls.Append(std::move(later.runtime_calls));
  sync_details.insert(sync_details.end(), later.sync_details.begin(), later.sync_details.end());
  stream_marks.insert(stream_marks.end(), later.stream_marks.begin(), later.stream_marks.end());
  full_queue.insert(full_queue.end(), later.full_queue.begin(), later.full_queue.end());
}

void DeviceActivity::Shift(Nanos offset) {
  const auto shift = [offset](TimeSpan& span) { span = {span.start + offset, span.end + offset}; };
  events.Shift(offset);
  runtime_calls.Shift(offset);
  for (StreamMark& mark : stream_marks) shift(mark.span);
  std::ranges::for_each(full_queue, shift);
}

bool IsDeviceCategory(std::string_view category) {
  return Equals(category, "kernel") || Equals(category, "gpu_memcpy") ||
         Equals(category, "gpu_memset") || Equals(category, "Kernel") ||
         Equals(category, "Memcpy") || Equals(category, "Memset");
}

DeviceEvent NewDeviceEvent(std::string_view name, TimeSpan span) {
  if (name.starts_with("Memcpy ")) {
    return {.span = span,
            .is_device_copy = name.starts_with("Memcpy DtoD") || name.starts_with("Memcpy PtoP"),
            .copies_to_pageable = name.starts_with("Memcpy DtoH") && Has(name, "Pageable")};
  }
  if (IsNcclKernel(name)) return {.span = span, .is_nccl = true};
  return {.span = span, .bypass = BypassOf(name)};
}

std::optional<Effect> EffectOf(std::string_view name) {
  if (Has(name, "GraphLaunch")) return Effect::kGraphLaunch;
  if (Has(name, "Launch")) return Effect::kOther;
  if (Has(name, "StreamBeginCapture")) return Effect::kBeginCapture;
  if (Has(name, "StreamEndCapture")) return Effect::kEndCapture;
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

}  // namespace commreplay::pytorch
