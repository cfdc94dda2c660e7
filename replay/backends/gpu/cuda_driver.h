#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_DRIVER_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_DRIVER_H_

#include <cudaTypedefs.h>
#include <string>
#include <string_view>
#include <vector>
#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"

namespace commreplay {

// Each function, less its "cu", with the revision of it that CUDA 11.3 has. The plain names in
// cuda.h stand for the newest revisions, which older drivers lack.
#define CR_CUDA_FUNCTIONS(X)         \
  X(CtxGetStreamPriorityRange, 5050) \
  X(CtxSetCurrent, 4000)             \
  X(DeviceGet, 2000)                 \
  X(DeviceGetAttribute, 2000)        \
  X(DeviceGetCount, 2000)            \
  X(DeviceGetName, 2000)             \
  X(DeviceGetPCIBusId, 4010)         \
  X(DevicePrimaryCtxRelease, 11000)  \
  X(DevicePrimaryCtxRetain, 7000)    \
  X(DriverGetVersion, 2020)          \
  X(EventCreate, 2000)               \
  X(EventDestroy, 4000)              \
  X(EventElapsedTime, 2000)          \
  X(EventQuery, 2000)                \
  X(EventRecord, 2000)               \
  X(EventRecordWithFlags, 11010)     \
  X(GetErrorName, 6000)              \
  X(GetErrorString, 6000)            \
  X(GraphDestroy, 10000)             \
  X(GraphExecDestroy, 10000)         \
  X(GraphInstantiate, 11000)         \
  X(GraphLaunch, 10000)              \
  X(GraphUpload, 11010)              \
  X(LaunchHostFunc, 10000)           \
  X(LaunchKernel, 4000)              \
  X(MemAlloc, 3020)                  \
  X(MemFree, 3020)                   \
  X(MemFreeHost, 2000)               \
  X(MemGetInfo, 3020)                \
  X(MemHostAlloc, 2020)              \
  X(MemcpyDtoHAsync, 3020)           \
  X(MemcpyHtoDAsync, 3020)           \
  X(MemsetD8Async, 3020)             \
  X(ModuleGetFunction, 2000)         \
  X(ModuleLoadData, 2000)            \
  X(ModuleUnload, 2000)              \
  X(StreamBeginCapture, 10010)       \
  X(StreamCreate, 2000)              \
  X(StreamCreateWithPriority, 5050)  \
  X(StreamDestroy, 4000)             \
  X(StreamEndCapture, 10000)         \
  X(StreamWaitEvent, 3020)

// Those that came later, with their first release. Each is null on a driver that lacks it.
#define CR_OPTIONAL_CUDA_FUNCTIONS(X) X(GraphInstantiateWithFlags, 11040)

// Toolkits from 12 on hide this revision's type.
// NOLINTNEXTLINE(readability-identifier-naming)
using PFN_cuGraphInstantiate_v11000 = CUresult (*)(CUgraphExec*, CUgraph, CUgraphNode*, char*,
                                                   size_t);

// The functions of libcuda.so.1, or their twins in HIP.
struct CudaDriver {
  // Opens and starts the driver.
  static absl::StatusOr<CudaDriver> Load();

  // A RunError that names the driver's error, unless `result` is success.
  absl::Status Check(CUresult result, const char* function) const;

#define CR_DECLARE(name, revision) PFN_cu##name##_v##revision name = nullptr;
  CR_CUDA_FUNCTIONS(CR_DECLARE)
  CR_OPTIONAL_CUDA_FUNCTIONS(CR_DECLARE)
#undef CR_DECLARE

  bool is_mock = false;
  GpuVendor vendor = GpuVendor::kNvidia;
  // What another runtime calls a function, given its name less the "cu".
  std::string (*name_of)(std::string_view) = nullptr;
};

// Opens and starts AMD's runtime. HIP mirrors the CUDA driver's interface, down to its flags and
// results, so it fills the same table and needs none of its own headers.
absl::StatusOr<CudaDriver> LoadHipRuntime();

// Compiles the kernels of cuda_kernels.h for the thread's GPU.
absl::StatusOr<std::string> CompileHipKernels(const CudaDriver& runtime, CUdevice device);

// Without --offload-arch among `options`, it compiles for the thread's GPU.
absl::StatusOr<std::string> CompileWithHiprtc(const std::vector<std::string>& options);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CUDA_DRIVER_H_
