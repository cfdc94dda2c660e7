#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_PRESENCE_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_PRESENCE_H_

#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"
#include "replay/os/shared_library.h"

namespace commreplay {

// Whether this host has a GPU of that vendor for this process, working or not. It decides the
// default back end, so that a broken driver or library is an error and never a quiet run on MPI.
bool HostHasGpu(GpuVendor vendor);

// How many hardware queues the driver spreads the streams over.
inline const char* HardwareQueuesVariable(GpuVendor vendor) {
  return vendor == GpuVendor::kAmd ? "GPU_MAX_HW_QUEUES" : "CUDA_DEVICE_MAX_CONNECTIONS";
}

// Opens the driver's library without starting it. Unless the user has chosen a number of hardware
// queues, it asks for the most: streams that share a queue wait for each other.
absl::StatusOr<SharedLibrary> OpenCudaDriver();

// The one that is already loaded, as RCCL's is; or else the newest on the loader's path or in
// ROCm's folder.
absl::StatusOr<SharedLibrary> OpenHipRuntime();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_PRESENCE_H_
