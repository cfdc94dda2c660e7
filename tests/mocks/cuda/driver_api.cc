// The functions of libcuda.so.1 that the back end uses, in their revisions of CUDA 11.3.

#include <cudaTypedefs.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "tests/mocks/cuda/device.h"
#include "tests/mocks/cuda/driver_core.h"
#include "tests/mocks/cuda/graph_api.h"
#include "tests/mocks/cuda/inventory.h"
#include "tests/mocks/cuda/kernels.h"
#include "tests/mocks/journal.h"
#include "tests/mocks/rules.h"

namespace commreplay::mocks {
namespace {

struct Kernel {
  std::string name;
  bool loaded = false;
};

struct Module {
  std::string ptx;
  std::deque<Kernel> kernels;
};

Event& Recorded(CUevent handle, const char* function) {
  Event& event = *reinterpret_cast<Event*>(handle);
  if (event.latest == nullptr) Violation("{} is given an event that was never recorded", function);
  return event;
}

CUresult DeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  const int capability = Capability();
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) {
    *value = capability / 10;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
    *value = capability % 10;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) {
    *value = Device::kMultiprocessors;
  } else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) {
    *value = 2048;
  } else {
    Violation("the mock does not know device attribute {}", static_cast<int>(attribute));
  }
  return CUDA_SUCCESS;
}

CUresult DevicePrimaryCtxRelease(CUdevice /*device*/) {
  Device::Get().CheckNoCommunication("releasing the context");
  return CUDA_SUCCESS;
}

CUresult CtxSetCurrent(CUcontext context) {
  if (context == nullptr) {
    Device::Get().Leave();
  } else {
    Device::Get().Enter(GpuOf(context));
  }
  return CUDA_SUCCESS;
}

CUresult MemGetInfo(size_t* free, size_t* total) {
  *total = GpuMemory();
  *free = *total - Device::For("cuMemGetInfo").AllocatedBytes();
  return CUDA_SUCCESS;
}

CUresult MemAlloc(CUdeviceptr* address, size_t size) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  size_t free = 0;
  size_t total = 0;
  MemGetInfo(&free, &total);
  *address = size > free ? 0 : Device::For("cuMemAlloc").Allocate(size, Space::kDevice);
  AddToJournal("allocate {} {}", *address, size);
  return *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult MemFree(CUdeviceptr address) {
  Device::For("cuMemFree").Free(address, Space::kDevice);
  return CUDA_SUCCESS;
}

CUresult MemHostAlloc(void** block, size_t size, unsigned /*flags*/) {
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  *block = reinterpret_cast<void*>(Device::For("cuMemHostAlloc").Allocate(size, Space::kPinned));
  return *block == nullptr ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult MemFreeHost(void* block) {
  Device::For("cuMemFreeHost").Free(reinterpret_cast<uintptr_t>(block), Space::kPinned);
  return CUDA_SUCCESS;
}

CUresult MemsetD8Async(CUdeviceptr address, unsigned char value, size_t size, CUstream stream) {
  constexpr char kWhat[] = "cuMemsetD8Async";
  Device& device = Device::For(kWhat);
  const Access to{address, size, /*writes=*/true};
  std::byte* bytes = device.Resolve(to, kWhat);
  device.Enqueue(stream, {kWhat, {to}, [=] {
                            if (size > 0) std::memset(bytes, value, size);
                          }});
  return CUDA_SUCCESS;
}

// The host's side must be pinned: with pageable memory the real call can block.
CUresult Copy(const char* what, const Access& from, const Access& to, CUstream stream) {
  Device& device = Device::For(what);
  const std::byte* source = device.Resolve(from, what);
  std::byte* target = device.Resolve(to, what);
  device.Enqueue(stream, {what, {from, to}, [=] { std::copy_n(source, from.size, target); }});
  return CUDA_SUCCESS;
}

CUresult MemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return Copy("cuMemcpyHtoDAsync", {reinterpret_cast<uintptr_t>(from), size, false, Space::kPinned},
              {to, size, true}, stream);
}

CUresult MemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return Copy("cuMemcpyDtoHAsync", {from, size, false},
              {reinterpret_cast<uintptr_t>(to), size, true, Space::kPinned}, stream);
}

CUresult CtxGetStreamPriorityRange(int* least, int* greatest) {
  Device::For("cuCtxGetStreamPriorityRange");
  *least = 0;
  *greatest = -5;
  return CUDA_SUCCESS;
}

CUresult StreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  if (flags != CU_STREAM_NON_BLOCKING) {
    Violation("a stream without CU_STREAM_NON_BLOCKING synchronises with the default stream");
  }
  *stream = Device::For("cuStreamCreate").CreateStream(/*high_priority=*/priority < 0);
  AddToJournal("stream {} {}", fmt::ptr(*stream), priority);
  return CUDA_SUCCESS;
}

CUresult StreamCreate(CUstream* stream, unsigned flags) {
  return StreamCreateWithPriority(stream, flags, 0);
}

CUresult StreamDestroy(CUstream stream) {
  Device::For("cuStreamDestroy").DestroyStream(stream);
  return CUDA_SUCCESS;
}

CUresult StreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  Device::For("cuStreamWaitEvent").Follow(stream, Recorded(event, "cuStreamWaitEvent").latest);
  AddToJournal("wait {} {}", fmt::ptr(stream), fmt::ptr(event));
  return CUDA_SUCCESS;
}

CUresult EventCreate(CUevent* event, unsigned flags) {
  Device::For("cuEventCreate");
  *event = reinterpret_cast<CUevent>(new Event{.timed = (flags & CU_EVENT_DISABLE_TIMING) == 0});
  return CUDA_SUCCESS;
}

CUresult EventDestroy(CUevent event) {
  Device::For("cuEventDestroy");
  delete reinterpret_cast<Event*>(event);
  return CUDA_SUCCESS;
}

CUresult EventRecord(CUevent event, CUstream stream) {
  reinterpret_cast<Event*>(event)->latest = Device::For("cuEventRecord").Mark(stream);
  AddToJournal("record {} {}", fmt::ptr(stream), fmt::ptr(event));
  return CUDA_SUCCESS;
}

CUresult EventQuery(CUevent event) {
  if (Device::For("cuEventQuery").Observe(*Recorded(event, "cuEventQuery").latest))
    return CUDA_SUCCESS;
  // A caller that polls must not starve the threads that stand for the GPU.
  std::this_thread::yield();
  return CUDA_ERROR_NOT_READY;
}

CUresult EventElapsedTime(float* millis, CUevent from, CUevent to) {
  constexpr char kWhat[] = "cuEventElapsedTime";
  const Event& first = Recorded(from, kWhat);
  const Event& second = Recorded(to, kWhat);
  if (!first.timed || !second.timed) Violation("{} is given an event without timing", kWhat);
  const auto start = Device::For(kWhat).Observe(*first.latest);
  const auto end = Device::For(kWhat).Observe(*second.latest);
  if (!start || !end) return CUDA_ERROR_NOT_READY;
  *millis = std::chrono::duration<double, std::milli>(*end - *start).count();
  return CUDA_SUCCESS;
}

CUresult ModuleLoadData(CUmodule* module, const void* image) {
  Device::For("cuModuleLoadData").CheckNoCommunication("loading a module");
  if (Capability() < 60) return CUDA_ERROR_INVALID_PTX;
  *module = reinterpret_cast<CUmodule>(new Module{static_cast<const char*>(image)});
  return CUDA_SUCCESS;
}

CUresult ModuleUnload(CUmodule module) {
  Device::For("cuModuleUnload").CheckNoCommunication("unloading a module");
  delete reinterpret_cast<Module*>(module);
  return CUDA_SUCCESS;
}

CUresult ModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  Module& module = *reinterpret_cast<Module*>(handle);
  if (module.ptx.find(fmt::format(".entry {}(", name)) == std::string::npos) {
    return CUDA_ERROR_NOT_FOUND;
  }
  *function = reinterpret_cast<CUfunction>(&module.kernels.emplace_back(Kernel{name}));
  return CUDA_SUCCESS;
}

CUresult LaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z,
                      unsigned /*shared_bytes*/, CUstream stream, void** parameters,
                      void** /*extra*/) {
  Device& device = Device::For("cuLaunchKernel");
  if (grid_x * grid_y * grid_z * block_x * block_y * block_z == 0) return CUDA_ERROR_INVALID_VALUE;
  Kernel& kernel = *reinterpret_cast<Kernel*>(function);
  if (!kernel.loaded) device.CheckNoCommunication("the first launch of kernel " + kernel.name);
  kernel.loaded = true;
  device.Enqueue(stream, KernelWork(kernel.name, grid_x, block_x, parameters));
  return CUDA_SUCCESS;
}

CUresult LaunchHostFunc(CUstream stream, CUhostFn function, void* argument) {
  Device::For("cuLaunchHostFunc").Enqueue(stream, {"a host function", {}, [=] {
                                                     function(argument);
                                                   }});
  return CUDA_SUCCESS;
}

const Entries kEntries = {
    CR_ENTRY(CtxGetStreamPriorityRange, 5050),
    CR_ENTRY(CtxSetCurrent, 4000),
    CR_ENTRY(DeviceGetAttribute, 2000),
    CR_ENTRY(DevicePrimaryCtxRelease, 11000),
    CR_ENTRY(EventCreate, 2000),
    CR_ENTRY(EventDestroy, 4000),
    CR_ENTRY(EventElapsedTime, 2000),
    CR_ENTRY(EventQuery, 2000),
    CR_ENTRY(EventRecord, 2000),
    CR_ENTRY(EventRecordWithFlags, 11010),
    CR_ENTRY(GraphDestroy, 10000),
    CR_ENTRY(GraphExecDestroy, 10000),
    CR_ENTRY(GraphInstantiateWithFlags, 11040),
    CR_ENTRY(GraphLaunch, 10000),
    CR_ENTRY(GraphUpload, 11010),
    CR_ENTRY(LaunchHostFunc, 10000),
    CR_ENTRY(LaunchKernel, 4000),
    CR_ENTRY(MemAlloc, 3020),
    CR_ENTRY(MemFree, 3020),
    CR_ENTRY(MemFreeHost, 2000),
    CR_ENTRY(MemGetInfo, 3020),
    CR_ENTRY(MemHostAlloc, 2020),
    CR_ENTRY(MemcpyDtoHAsync, 3020),
    CR_ENTRY(MemcpyHtoDAsync, 3020),
    CR_ENTRY(MemsetD8Async, 3020),
    CR_ENTRY(ModuleGetFunction, 2000),
    CR_ENTRY(ModuleLoadData, 2000),
    CR_ENTRY(ModuleUnload, 2000),
    CR_ENTRY(StreamBeginCapture, 10010),
    CR_ENTRY(StreamCreate, 2000),
    CR_ENTRY(StreamCreateWithPriority, 5050),
    CR_ENTRY(StreamDestroy, 4000),
    CR_ENTRY(StreamEndCapture, 10000),
    CR_ENTRY(StreamWaitEvent, 3020),
    // Toolkits from 12 on hide its typedef.
    {"cuGraphInstantiate", {11000, reinterpret_cast<void*>(GraphInstantiate)}},
};

}  // namespace

const Entries& OwnEntries() { return kEntries; }

}  // namespace commreplay::mocks
