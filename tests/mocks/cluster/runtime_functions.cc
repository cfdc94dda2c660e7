// The functions of libcudart.so that NCCL uses, as CUDA 12 and 13 have them.

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstring>
#include <functional>

#include "tests/mocks/cluster/address_space.h"
#include "tests/mocks/cluster/devices.h"
#include "tests/mocks/cluster/hardware.h"
#include "tests/mocks/cluster/streams.h"
#include "tests/mocks/cuda/driver_core.h"
#include "tests/mocks/cuda/inventory.h"

// Begins the definition of an exported function. The symbol is named outright, because each
// Toolkit's header declares only its own revision of a function, and may rename that.
#define CR_RUNTIME(name, ...)                                     \
  extern "C" cudaError_t Mock_##name(__VA_ARGS__) __asm__(#name); \
  cudaError_t Mock_##name(__VA_ARGS__)

// One that gives nothing back that is used, whatever its parameters.
#define CR_IDLE(name) \
  CR_RUNTIME(name, void) { return cudaSuccess; }

namespace commreplay::mocks {
namespace {

template <typename Result, typename Value>
cudaError_t Give(Result* result, Value value) {
  if (result != nullptr) *result = value;
  return cudaSuccess;
}

cudaError_t GiveEntry(const char* symbol, int version, void** address,
                      cudaDriverEntryPointQueryResult* status) {
  *address = FindEntry(symbol, version);
  return Give(status, *address ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound);
}

// Only these two fields, which lie at the same place in every release.
cudaError_t GiveProperties(cudaDeviceProp* properties) {
  std::snprintf(properties->name, sizeof properties->name, "%s", GpuName());
  return Give(&properties->totalGlobalMem, GpuMemory());
}

cudaError_t GiveCapture(cudaStream_t stream, cudaStreamCaptureStatus* status,
                        unsigned long long* id, cudaGraph_t* graph, size_t* dependencies) {
  const std::shared_ptr<CapturedWork> capture = CaptureOf(stream);
  if (capture == nullptr) return Give(status, cudaStreamCaptureStatusNone);
  Give(id, capture->id);
  Give(graph, reinterpret_cast<cudaGraph_t>(capture.get()));
  Give(dependencies, 0);
  return Give(status, cudaStreamCaptureStatusActive);
}

}  // namespace

// nvcc puts calls of these into every object that has kernels.
CR_IDLE(__cudaPopCallConfiguration)
CR_IDLE(__cudaPushCallConfiguration)
CR_IDLE(__cudaRegisterFatBinary)
CR_IDLE(__cudaRegisterFatBinaryEnd)
CR_IDLE(__cudaRegisterFunction)
CR_IDLE(__cudaRegisterVar)
CR_IDLE(__cudaUnregisterFatBinary)

// Between nodes, NCCL's proxy threads would wait for ever for kernels that never ran. Under
// CUDA_LAUNCH_BLOCKING=1 and in graphs, it hands them their work from host functions, so those do
// not run either.
CR_IDLE(cudaLaunchHostFunc)
CR_IDLE(cudaGraphAddHostNode)

CR_IDLE(cudaDeviceEnablePeerAccess)
CR_IDLE(cudaDeviceSetLimit)
CR_IDLE(cudaDeviceSynchronize)
CR_IDLE(cudaEventQuery)
CR_IDLE(cudaEventSynchronize)
CR_IDLE(cudaFuncSetAttribute)
CR_IDLE(cudaGetFuncBySymbol)
CR_IDLE(cudaGetLastError)
CR_IDLE(cudaGraphAddDependencies)
CR_IDLE(cudaGraphAddDependencies_v2)
CR_IDLE(cudaGraphAddEventRecordNode)
CR_IDLE(cudaGraphAddEventWaitNode)
CR_IDLE(cudaGraphAddKernelNode)
CR_IDLE(cudaHostRegister)
CR_IDLE(cudaHostUnregister)
CR_IDLE(cudaLaunchKernel)
CR_IDLE(cudaMemPoolCreate)
CR_IDLE(cudaMemPoolDestroy)
CR_IDLE(cudaMemPoolSetAttribute)
CR_IDLE(cudaMemcpyBatchAsync)
CR_IDLE(cudaMemset)
CR_IDLE(cudaMemsetAsync)
CR_IDLE(cudaStreamQuery)
CR_IDLE(cudaStreamSynchronize)
CR_IDLE(cudaStreamUpdateCaptureDependencies)
CR_IDLE(cudaStreamUpdateCaptureDependencies_v2)
CR_IDLE(cudaThreadExchangeStreamCaptureMode)

extern "C" const char* cudaGetErrorString(cudaError_t /*error*/) { return "reported by the mock"; }

CR_RUNTIME(cudaDriverGetVersion, int* version) { return Give(version, DriverVersion()); }

CR_RUNTIME(cudaRuntimeGetVersion, int* version) { return Give(version, DriverVersion()); }

CR_RUNTIME(cudaGetDriverEntryPoint, const char* symbol, void** address,
           unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* status) {
  return GiveEntry(symbol, DriverVersion(), address, status);
}

CR_RUNTIME(cudaGetDriverEntryPointByVersion, const char* symbol, void** address, unsigned version,
           unsigned long long /*flags*/, cudaDriverEntryPointQueryResult* status) {
  return GiveEntry(symbol, version, address, status);
}

CR_RUNTIME(cudaGetDeviceCount, int* count) { return Give(count, VisibleGpus().size()); }

CR_RUNTIME(cudaGetDevice, int* device) { return Give(device, CurrentDevice()); }

CR_RUNTIME(cudaSetDevice, int device) {
  if (device < 0 || device >= std::ssize(VisibleGpus())) return cudaErrorInvalidDevice;
  return Give(&CurrentDevice(), device);
}

CR_RUNTIME(cudaDeviceGetAttribute, int* value, cudaDeviceAttr attribute, int /*device*/) {
  return Give(value, DeviceAttribute(static_cast<CUdevice_attribute>(attribute)));
}

CR_RUNTIME(cudaGetDeviceProperties, cudaDeviceProp* properties, int /*device*/) {
  return GiveProperties(properties);
}

CR_RUNTIME(cudaGetDeviceProperties_v2, cudaDeviceProp* properties, int /*device*/) {
  return GiveProperties(properties);
}

CR_RUNTIME(cudaDeviceGetPCIBusId, char* id, int length, int device) {
  if (device < 0 || device >= std::ssize(VisibleGpus())) return cudaErrorInvalidDevice;
  std::snprintf(id, length, "%s", BusId(VisibleGpus()[device]).c_str());
  return cudaSuccess;
}

CR_RUNTIME(cudaDeviceGetByPCIBusId, int* device, const char* id) {
  const std::optional<int> found = DeviceOf(GpuAt(id).value_or(-1));
  return found ? Give(device, *found) : cudaErrorInvalidDevice;
}

CR_RUNTIME(cudaDeviceCanAccessPeer, int* can, int device, int peer) {
  return Give(can, device != peer);
}

// Only the sizes, which come first in every release.
CR_RUNTIME(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* /*kernel*/) {
  attributes->sharedSizeBytes = attributes->constSizeBytes = attributes->localSizeBytes = 0;
  return cudaSuccess;
}

CR_RUNTIME(cudaMalloc, void** start, size_t size) {
  return Give(start, AllocateRegion(size, /*on_host=*/false));
}

CR_RUNTIME(cudaMallocAsync, void** start, size_t size, cudaStream_t /*stream*/) {
  return Mock_cudaMalloc(start, size);
}

CR_RUNTIME(cudaMallocFromPoolAsync, void** start, size_t size, cudaMemPool_t /*pool*/,
           cudaStream_t /*stream*/) {
  return Mock_cudaMalloc(start, size);
}

CR_RUNTIME(cudaHostAlloc, void** start, size_t size, unsigned /*flags*/) {
  return Give(start, AllocateRegion(size, /*on_host=*/true));
}

CR_RUNTIME(cudaFree, void* start) {
  FreeRegion(start);
  return cudaSuccess;
}

CR_RUNTIME(cudaFreeAsync, void* start, cudaStream_t /*stream*/) { return Mock_cudaFree(start); }

CR_RUNTIME(cudaFreeHost, void* start) { return Mock_cudaFree(start); }

CR_RUNTIME(cudaHostGetDevicePointer, void** on_device, void* on_host, unsigned /*flags*/) {
  return Give(on_device, on_host);
}

CR_RUNTIME(cudaMemcpy, void* to, const void* from, size_t size, cudaMemcpyKind /*kind*/) {
  CopyBytes(to, from, size);
  return cudaSuccess;
}

CR_RUNTIME(cudaMemcpyAsync, void* to, const void* from, size_t size, cudaMemcpyKind kind,
           cudaStream_t /*stream*/) {
  return Mock_cudaMemcpy(to, from, size, kind);
}

CR_RUNTIME(cudaPointerGetAttributes, cudaPointerAttributes* attributes, void* address) {
  const std::optional<Region> region = FindRegion(reinterpret_cast<uintptr_t>(address));
  const bool on_device = region && !region->on_host;
  attributes->device = region ? region->device : cudaInvalidDeviceId;
  attributes->devicePointer = region ? address : nullptr;
  attributes->hostPointer = on_device ? nullptr : address;
  if (!region) return Give(&attributes->type, cudaMemoryTypeUnregistered);
  return Give(&attributes->type, on_device ? cudaMemoryTypeDevice : cudaMemoryTypeHost);
}

// Device memory has no contents to share, so a handle holds only the size.
CR_RUNTIME(cudaIpcGetMemHandle, cudaIpcMemHandle_t* handle, void* address) {
  const std::optional<Region> region = FindRegion(reinterpret_cast<uintptr_t>(address));
  if (!region || region->allocation != nullptr) return cudaErrorInvalidValue;
  std::memcpy(handle->reserved, &region->size, sizeof region->size);
  return cudaSuccess;
}

CR_RUNTIME(cudaIpcOpenMemHandle, void** start, cudaIpcMemHandle_t handle, unsigned /*flags*/) {
  size_t size = 0;
  std::memcpy(&size, handle.reserved, sizeof size);
  return Mock_cudaMalloc(start, size);
}

CR_RUNTIME(cudaIpcCloseMemHandle, void* start) { return Mock_cudaFree(start); }

CR_RUNTIME(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned /*flags*/) {
  return Give(stream, NewStream());
}

CR_RUNTIME(cudaStreamDestroy, cudaStream_t stream) {
  DeleteStream(stream);
  return cudaSuccess;
}

CR_RUNTIME(cudaStreamGetId, cudaStream_t stream, unsigned long long* id) {
  return Give(id, reinterpret_cast<uintptr_t>(stream));
}

CR_RUNTIME(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  AwaitEvent(stream, event);
  return cudaSuccess;
}

CR_RUNTIME(cudaEventCreate, cudaEvent_t* event) { return Give(event, NewEvent()); }

CR_RUNTIME(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned /*flags*/) {
  return Give(event, NewEvent());
}

CR_RUNTIME(cudaEventDestroy, cudaEvent_t event) {
  DeleteEvent(event);
  return cudaSuccess;
}

CR_RUNTIME(cudaEventRecord, cudaEvent_t event, cudaStream_t stream) {
  RecordEvent(event, stream);
  return cudaSuccess;
}

CR_RUNTIME(cudaStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return GiveCapture(stream, status, nullptr, nullptr, nullptr);
}

CR_RUNTIME(cudaStreamGetCaptureInfo_v2, cudaStream_t stream, cudaStreamCaptureStatus* status,
           unsigned long long* id, cudaGraph_t* graph, void* /*nodes*/, size_t* count) {
  return GiveCapture(stream, status, id, graph, count);
}

CR_RUNTIME(cudaStreamGetCaptureInfo_v3, cudaStream_t stream, cudaStreamCaptureStatus* status,
           unsigned long long* id, cudaGraph_t* graph, void* /*nodes*/, void** edges,
           size_t* count) {
  Give(edges, nullptr);
  return GiveCapture(stream, status, id, graph, count);
}

// CUDA 13 gives the plain name to the third revision.
CR_RUNTIME(cudaStreamGetCaptureInfo, cudaStream_t stream, cudaStreamCaptureStatus* status,
           unsigned long long* id, cudaGraph_t* graph, void* nodes, void** edges, size_t* count) {
  return Mock_cudaStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, edges, count);
}

CR_RUNTIME(cudaUserObjectCreate, cudaUserObject_t* object, void* argument, cudaHostFn_t destroy,
           unsigned /*references*/, unsigned /*flags*/) {
  auto* destructor = new std::function<void()>([=] { destroy(argument); });
  return Give(object, reinterpret_cast<cudaUserObject_t>(destructor));
}

CR_RUNTIME(cudaGraphRetainUserObject, cudaGraph_t graph, cudaUserObject_t object,
           unsigned /*count*/, unsigned flags) {
  if (flags != cudaGraphUserObjectMove) Violation("the mock only moves user objects into graphs");
  const std::unique_ptr<std::function<void()>> destructor(
      reinterpret_cast<std::function<void()>*>(object));
  reinterpret_cast<CapturedWork*>(graph)->user_objects.push_back(*destructor);
  return cudaSuccess;
}

}  // namespace commreplay::mocks
