#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_CUDA_PRESENCE_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_CUDA_PRESENCE_H_

#include "absl/status/statusor.h"
#include "replay/backends/nccl/runtime/shared_library.h"

namespace commreplay {

// How many hardware queues the driver spreads the streams over.
inline constexpr char kHardwareQueuesVariable[] = "CUDA_DEVICE_MAX_CONNECTIONS";

// Opens the driver's library without starting it. Unless the user has chosen a number of hardware
// queues, it asks for the most: streams that share a queue wait for each other.
absl::StatusOr<SharedLibrary> OpenCudaDriver();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_RUNTIME_CUDA_PRESENCE_H_
