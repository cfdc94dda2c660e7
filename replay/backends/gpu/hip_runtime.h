#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_HIP_RUNTIME_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_HIP_RUNTIME_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu/cuda_driver.h"

namespace commreplay {

// Opens and starts AMD's runtime. HIP mirrors the CUDA driver's interface, down to its flags and
// results, so it fills the same table and needs none of its own headers.
absl::StatusOr<CudaDriver> LoadHipRuntime();

// Compiles the kernels of cuda_kernels.h for the thread's GPU.
absl::StatusOr<std::string> CompileHipKernels(const CudaDriver& runtime, CUdevice device);

// Without --offload-arch among `options`, it compiles for the thread's GPU.
absl::StatusOr<std::string> CompileWithHiprtc(const std::vector<std::string>& options);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_HIP_RUNTIME_H_
