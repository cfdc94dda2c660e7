#include "replay/backends/gpu/gpu_clock.h"

#include <algorithm>
#include <vector>

#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Holds a stream while the host queues what follows, which then runs back to back.
constexpr std::chrono::microseconds kHeadStart(50);

}  // namespace

absl::StatusOr<GpuClock> GpuClock::Create(Gpu& gpu) {
  GpuClock clock(gpu);
  CR_ASSIGN_OR_RETURN(clock.stream_, gpu.CreateStream());
  for (GpuEvent& event : clock.candidates_) {
    CR_ASSIGN_OR_RETURN(event, gpu.CreateEvent(EventUse::kTiming));
  }
  CR_ASSIGN_OR_RETURN(clock.before_, gpu.CreateEvent(EventUse::kTiming));
  CR_ASSIGN_OR_RETURN(clock.after_, gpu.CreateEvent(EventUse::kTiming));
  CR_RETURN_IF_ERROR(gpu.MarkTime(clock.stream_));
  CR_RETURN_IF_ERROR(gpu.MoveMark(Nanos(0), clock.stream_));
  CR_RETURN_IF_ERROR(gpu.DelayUntil(Nanos(0), clock.stream_));
  CR_RETURN_IF_ERROR(RecordAndAwait(gpu, clock.after_, clock.stream_));
  return clock;
}

absl::StatusOr<Nanos> GpuClock::Measure(int tries,
                                        absl::FunctionRef<absl::Status(GpuStream)> queue_work) {
  std::vector<Nanos> samples(tries);
  for (Nanos& sample : samples) {
    CR_RETURN_IF_ERROR(gpu_->Delay(kHeadStart, stream_));
    CR_RETURN_IF_ERROR(gpu_->Record(before_, stream_));
    CR_RETURN_IF_ERROR(queue_work(stream_));
    CR_RETURN_IF_ERROR(RecordAndAwait(*gpu_, after_, stream_));
    CR_ASSIGN_OR_RETURN(sample, gpu_->TimeBetween(before_, after_));
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

absl::StatusOr<Nanos> GpuClock::MeasureInGraph(
    int tries, absl::FunctionRef<absl::Status(GpuStream)> queue_work) {
  CR_ASSIGN_OR_RETURN(const GpuGraph graph,
                      gpu_->Capture(stream_, [&] { return queue_work(stream_); }));
  absl::StatusOr<Nanos> time =
      Measure(tries, [&](GpuStream stream) { return gpu_->LaunchGraph(graph, stream); });
  gpu_->DestroyGraph(graph);
  return time;
}

absl::StatusOr<Nanos> GpuClock::MeasureFloor() {
  return Measure(15, [&](GpuStream stream) { return gpu_->Delay(Nanos(0), stream); });
}

absl::StatusOr<Landmark> GpuClock::TakeLandmark() {
  Landmark best;
  Nanos least_doubt = Nanos::max();
  for (const GpuEvent event : candidates_) {
    const Clock::time_point asked = Clock::now();
    CR_RETURN_IF_ERROR(RecordAndAwait(*gpu_, event, stream_));
    const Clock::time_point seen = Clock::now();
    if (seen - asked >= least_doubt) continue;
    least_doubt = seen - asked;
    best = {event, seen};
  }
  return best;
}

absl::Status GpuClock::SetMark(Clock::time_point time, const Landmark& landmark) {
  CR_RETURN_IF_ERROR(gpu_->Delay(kHeadStart, stream_));
  // The event before the mark stands for it, so that no wait ends early.
  CR_RETURN_IF_ERROR(gpu_->Record(before_, stream_));
  CR_RETURN_IF_ERROR(gpu_->MarkTime(stream_));
  CR_RETURN_IF_ERROR(RecordAndAwait(*gpu_, after_, stream_));
  CR_ASSIGN_OR_RETURN(const Nanos offset, gpu_->TimeBetween(landmark.event, before_));
  CR_RETURN_IF_ERROR(gpu_->MoveMark(time - (landmark.time + offset), stream_));
  return RecordAndAwait(*gpu_, after_, stream_);
}

absl::StatusOr<Clock::time_point> TimeOf(Gpu& gpu, GpuEvent event, Landmark& landmark) {
  // A float holds this many milliseconds to 8 ns.
  constexpr std::chrono::milliseconds kReach(100);
  CR_ASSIGN_OR_RETURN(const Nanos offset, gpu.TimeBetween(landmark.event, event));
  const Clock::time_point time = landmark.time + offset;
  if (offset > kReach) landmark = {event, time};
  return time;
}

}  // namespace commreplay
