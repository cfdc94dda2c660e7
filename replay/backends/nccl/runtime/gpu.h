#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_GPU_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_GPU_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// Handles of the GPU's runtime.
enum class GpuAddress : uintptr_t {};
enum class GpuStream : uintptr_t {};
enum class GpuEvent : uintptr_t {};

inline GpuAddress operator+(GpuAddress base, Bytes offset) {
  return GpuAddress{static_cast<uintptr_t>(base) + offset.value()};
}

// An event that only orders streams is cheaper to record.
enum class EventUse : uint8_t { kOrdering, kTiming };

struct GpuFacts {
  std::string name;
  std::string bus_id;
  std::string driver_version;
  // 90 for sm_90.
  int capability = 0;
  // How many GPUs the process can see.
  int visible_gpus = 0;
  // Streams beyond this number share a queue, and then wait for each other.
  int hardware_queues = 0;
  bool is_double = false;
  // See BackendInfo::bound_cores.
  std::string bound_cores;
};

// One GPU, through its vendor's runtime. It owns what it creates and frees it all at the end,
// because freeing waits for running kernels. Calls that take a stream only queue work.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual const GpuFacts& facts() const = 0;

  // Needed once on any thread but the one that opened the GPU.
  virtual absl::Status UseOnThisThread() = 0;

  // Leaves the freeing to the end of the process, for when kernels may never finish.
  virtual void Abandon() = 0;

  virtual absl::StatusOr<Bytes> FreeMemory() = 0;
  // Aligned to 256 bytes. Too little memory is an InputError.
  virtual absl::StatusOr<GpuAddress> Allocate(Bytes size) = 0;
  virtual absl::StatusOr<std::span<std::byte>> AllocatePinned(Bytes size) = 0;
  virtual absl::StatusOr<GpuStream> CreateStream() = 0;
  virtual absl::StatusOr<GpuEvent> CreateEvent(EventUse use) = 0;

  virtual absl::Status Record(GpuEvent event, GpuStream stream) = 0;
  virtual absl::Status WaitFor(GpuEvent event, GpuStream stream) = 0;
  virtual absl::StatusOr<bool> HasHappened(GpuEvent event) = 0;
  // Good to 7 digits only.
  virtual absl::StatusOr<Nanos> TimeBetween(GpuEvent from, GpuEvent to) = 0;

  virtual absl::Status Fill(GpuAddress to, std::byte value, Bytes size, GpuStream stream) = 0;
  virtual absl::Status Upload(std::span<const std::byte> pinned, GpuAddress to,
                              GpuStream stream) = 0;
  virtual absl::Status Download(GpuAddress from, std::span<std::byte> pinned, GpuStream stream) = 0;
  // `function` runs on a thread of the runtime, and must not call the GPU.
  virtual absl::Status CallOnHost(void (*function)(void*), void* argument, GpuStream stream) = 0;

  // Occupies the stream with one GPU thread.
  virtual absl::Status Delay(Nanos duration, GpuStream stream) = 0;
  // Notes the GPU's clock, for DelayUntil.
  virtual absl::Status MarkTime(GpuStream stream) = 0;
  virtual absl::Status DelayUntil(Nanos after_mark, GpuStream stream) = 0;
};

// Takes the GPU whose index among the visible ones is `local_rank`, modulo their number.
absl::StatusOr<std::unique_ptr<Gpu>> OpenGpu(GpuVendor vendor, int local_rank);

// Records `event` and blocks until it has happened, or until `check`, which it polls, fails.
absl::Status RecordAndAwait(
    Gpu& gpu, GpuEvent event, GpuStream stream,
    absl::FunctionRef<absl::Status()> check = [] { return absl::OkStatus(); });

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_GPU_H_
