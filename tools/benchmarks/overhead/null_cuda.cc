// A CUDA driver that does nothing, at once. What is left of a replay on it is the replay's own
// cost.

#include <cuda.h>

#include <cstdio>
#include <string_view>

#undef cuGetProcAddress

namespace {

constexpr int kGpus = 64;

// Stands for every function that gives nothing back, whatever its parameters.
CUresult Succeed() { return CUDA_SUCCESS; }

// Likewise for those whose first parameter takes their result.
template <auto kValue>
CUresult Give(decltype(kValue)* result) {
  *result = kValue;
  return CUDA_SUCCESS;
}

CUresult DeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult DeviceGetName(char* text, int room, CUdevice /*device*/) {
  std::snprintf(text, room, "no GPU");
  return CUDA_SUCCESS;
}

CUresult DeviceGetBusId(char* text, int room, CUdevice device) {
  std::snprintf(text, room, "ffff:%02x:00.0", device);
  return CUDA_SUCCESS;
}

template <typename Function>
void* Address(Function* function) {
  return reinterpret_cast<void*>(function);
}

void* Find(std::string_view name) {
  if (name == "cuDeviceGet") return Address(DeviceGet);
  if (name == "cuDeviceGetAttribute") return Address(Give<9>);
  if (name == "cuDeviceGetCount") return Address(Give<kGpus>);
  if (name == "cuDeviceGetName") return Address(DeviceGetName);
  if (name == "cuDeviceGetPCIBusId") return Address(DeviceGetBusId);
  if (name == "cuDriverGetVersion") return Address(Give<CUDA_VERSION>);
  if (name == "cuMemGetInfo") return Address(Give<size_t{1} << 40>);
  return Address(Succeed);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void commreplay_mock() {}

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }

CUresult cuGetProcAddress(const char* name, void** address, int /*version*/, cuuint64_t /*flags*/) {
  *address = Find(name);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent /*event*/, CUstream /*stream*/) { return CUDA_SUCCESS; }
}
// NOLINTEND(readability-identifier-naming)
