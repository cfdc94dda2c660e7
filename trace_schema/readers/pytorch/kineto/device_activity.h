#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_DEVICE_ACTIVITY_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_DEVICE_ACTIVITY_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "trace_schema/io/json/view.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/pytorch/bypasses.h"
#include "trace_schema/readers/pytorch/calls/capture_marks.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"

namespace commreplay::pytorch {

// A kernel, copy or memset.
struct DeviceEvent {
  TimeSpan span;
  int64_t stream = 0;
  // Equal to that of the RuntimeCall that launched it.
  int64_t correlation = -1;
  // Index into DeviceActivity::details, or kNoIndex. A profile has one for each NCCL kernel.
  int32_t detail = kNoIndex;
  std::optional<Bypass> bypass;
  bool is_nccl : 1 = false;
  // Within a GPU, or between two.
  bool is_device_copy : 1 = false;
  bool copies_to_pageable : 1 = false;
  // CUPTI gives the time 0 to what it could not time.
  bool is_timed : 1 = true;
};

// What only the few events that may belong to a call need. -1 stands for unknown.
struct DeviceEventDetail {
  // That of the layer that launched it.
  int64_t external_id = -1;
  int64_t graph = -1;
  int64_t node = -1;
  std::optional<Kind> named_kind;
  // See KernelAnnotation. May be null.
  std::shared_ptr<const Layer> annotation;
};

// A host thread's call to the GPU's runtime or driver.
struct RuntimeCall {
  enum class Effect : uint8_t {
    kOther,
    kGraphLaunch,
    kBeginCapture,
    kEndCapture,
    kBlockingCopy,
    kDeviceSync,
    kStreamSync,
    kEventSync,
    kEventRecord,
    kStreamWait,
    kQuery,
  };

  TimeSpan span;
  int64_t correlation = -1;
  int32_t thread = 0;
  Effect effect = Effect::kOther;
};

// What a `cuda_sync` event adds to the RuntimeCall with its correlation. -1 stands for unknown.
struct SyncDetail {
  int64_t correlation = -1;
  // A stream waits here, not the host.
  bool is_stream_wait = false;
  int64_t stream = -1;
  int64_t on_stream = -1;
  int64_t record_correlation = -1;
  int64_t event = -1;
};

}  // namespace commreplay::pytorch

template <>
struct commreplay::Packing<commreplay::pytorch::DeviceEvent> {
  using Row = std::array<int64_t, 7>;
  static Row ToRow(const pytorch::DeviceEvent& event) {
    const int flags = int{event.is_nccl} | int{event.is_device_copy} << 1 |
                      int{event.copies_to_pageable} << 2 | int{event.is_timed} << 3;
    return {event.span.start.count(),
            event.span.duration().count(),
            event.stream,
            event.correlation,
            event.detail,
            event.bypass ? static_cast<int64_t>(*event.bypass) : kNoIndex,
            flags};
  }
  [[gnu::always_inline]] static pytorch::DeviceEvent FromRow(const Row& row) {
    const auto [start, duration, stream, correlation, detail, bypass, flags] = row;
    pytorch::DeviceEvent event{.span = SpanFrom(start, duration),
                               .stream = stream,
                               .correlation = correlation,
                               .detail = static_cast<int32_t>(detail),
                               .is_nccl = (flags & 1) != 0,
                               .is_device_copy = (flags & 2) != 0,
                               .copies_to_pageable = (flags & 4) != 0,
                               .is_timed = (flags & 8) != 0};
    if (bypass != kNoIndex) event.bypass = static_cast<pytorch::Bypass>(bypass);
    return event;
  }
};

template <>
struct commreplay::Packing<commreplay::pytorch::RuntimeCall> {
  using Row = std::array<int64_t, 5>;
  static Row ToRow(const pytorch::RuntimeCall& call) {
    return {call.span.start.count(), call.span.duration().count(), call.correlation, call.thread,
            static_cast<int64_t>(call.effect)};
  }
  static pytorch::RuntimeCall FromRow(const Row& row) {
    const auto [start, duration, correlation, thread, effect] = row;
    return {SpanFrom(start, duration), correlation, static_cast<int32_t>(thread),
            static_cast<pytorch::RuntimeCall::Effect>(effect)};
  }
};

namespace commreplay::pytorch {

struct DeviceActivity {
  PackedList<DeviceEvent> events;
  std::vector<DeviceEventDetail> details;
  PackedList<RuntimeCall> runtime_calls;
  std::vector<SyncDetail> sync_details;
  std::vector<StreamMark> stream_marks;
  // The spans of "Command Buffer Full".
  std::vector<TimeSpan> full_queue;

  void Append(DeviceActivity&& later);
  void Shift(Nanos offset);
};

[[gnu::always_inline]] inline std::optional<Nanos> MicrosToNanos(JsonView value) {
  // The year 2096. Twice this, in nanoseconds, still fits in 64 bits.
  constexpr double kMaxMicros = 4e15;
  const std::optional<double> micros = value.AsDouble();
  if (!micros || !(std::abs(*micros) < kMaxMicros)) return std::nullopt;
  // In two parts, because a double cannot hold the nanoseconds since the epoch.
  const auto whole = static_cast<int64_t>(*micros);
  // Rounds as llround does, without the call: doubling is exact.
  const auto halves = static_cast<int64_t>((*micros - static_cast<double>(whole)) * 1000 * 2);
  return Nanos(whole * 1000 + halves - halves / 2);
}

// From a start and a duration in microseconds. Absent if either is missing or absurd.
[[gnu::always_inline]] inline std::optional<TimeSpan> SpanOf(JsonView start, JsonView duration) {
  const std::optional<Nanos> begin = MicrosToNanos(start);
  const std::optional<Nanos> length = MicrosToNanos(duration);
  if (!begin || !length || *length > kMaxDuration) return std::nullopt;
  // An operator that was still running when the profiler stopped can have a negative duration.
  return TimeSpan{*begin, *begin + std::max(*length, Nanos(0))};
}

bool IsDeviceCategory(std::string_view category);

// Sets what the name shows.
DeviceEvent NewDeviceEvent(std::string_view name, TimeSpan span);

// For CUDA and HIP. Absent for a call that neither launches, records nor waits.
std::optional<RuntimeCall::Effect> EffectOf(std::string_view name);

class OmissionCounter;

// Gives each call its kernels or copies as `work`, adds the calls of CUDA graphs, and puts all else
// into `timeline`. `operators` is sorted by start.
void AttachDeviceActivity(DeviceActivity activity, const PackedList<HostOperator>& operators,
                          FoldedTrace& trace, Timeline& timeline, OmissionCounter& omissions,
                          Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_DEVICE_ACTIVITY_H_
