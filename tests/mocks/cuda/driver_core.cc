#include "tests/mocks/cuda/driver_core.h"

#include <atomic>
#include <cstdio>

#include "tests/mocks/cuda/inventory.h"

namespace commreplay::mocks {
namespace {

std::atomic<bool> started = false;

CUresult DriverGetVersion(int* version) {
  *version = DriverVersion();
  return CUDA_SUCCESS;
}

CUresult DeviceGetCount(int* count) {
  if (!started) return CUDA_ERROR_NOT_INITIALIZED;
  *count = VisibleGpus().size();
  return CUDA_SUCCESS;
}

CUresult DeviceGet(CUdevice* device, int ordinal) {
  if (!started) return CUDA_ERROR_NOT_INITIALIZED;
  if (ordinal < 0 || ordinal >= std::ssize(VisibleGpus())) return CUDA_ERROR_INVALID_DEVICE;
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult DeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, length, "%s", GpuName());
  return CUDA_SUCCESS;
}

CUresult DeviceGetPCIBusId(char* id, int length, CUdevice device) {
  std::snprintf(id, length, "%s", BusId(VisibleGpus().at(device)).c_str());
  return CUDA_SUCCESS;
}

CUresult DevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = ContextOf(VisibleGpus().at(device));
  return CUDA_SUCCESS;
}

CUresult GetErrorName(CUresult error, const char** name) {
#define CR_NAMED(code) {code, #code}
  static const std::map<CUresult, const char*> kNames = {
      CR_NAMED(CUDA_ERROR_INVALID_VALUE),
      CR_NAMED(CUDA_ERROR_OUT_OF_MEMORY),
      CR_NAMED(CUDA_ERROR_NOT_INITIALIZED),
      CR_NAMED(CUDA_ERROR_NO_DEVICE),
      CR_NAMED(CUDA_ERROR_INVALID_DEVICE),
      CR_NAMED(CUDA_ERROR_INVALID_PTX),
      CR_NAMED(CUDA_ERROR_NOT_FOUND),
      CR_NAMED(CUDA_ERROR_NOT_READY),
      CR_NAMED(CUDA_ERROR_STREAM_CAPTURE_UNJOINED)};
#undef CR_NAMED
  const auto found = kNames.find(error);
  *name = found == kNames.end() ? nullptr : found->second;
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult GetErrorString(CUresult /*error*/, const char** text) {
  *text = "reported by the mock";
  return CUDA_SUCCESS;
}

const Entries kCoreEntries = {
    CR_ENTRY(DeviceGet, 2000),
    CR_ENTRY(DeviceGetCount, 2000),
    CR_ENTRY(DeviceGetName, 2000),
    CR_ENTRY(DeviceGetPCIBusId, 4010),
    CR_ENTRY(DevicePrimaryCtxRetain, 7000),
    CR_ENTRY(DriverGetVersion, 2020),
    CR_ENTRY(GetErrorName, 6000),
    CR_ENTRY(GetErrorString, 6000),
};

}  // namespace

void* FindEntry(std::string_view symbol, int version) {
  for (const Entries* entries : {&kCoreEntries, &OwnEntries()}) {
    const auto entry = entries->find(symbol);
    if (entry != entries->end() && version >= entry->second.revision) return entry->second.address;
  }
  return nullptr;
}

}  // namespace commreplay::mocks

// cuda.h renames it to its second revision.
#undef cuGetProcAddress

extern "C" {

void commreplay_mock() {}

CUresult cuInit(unsigned /*flags*/) {
  if (commreplay::mocks::VisibleGpus().empty()) return CUDA_ERROR_NO_DEVICE;
  commreplay::mocks::started = true;
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* symbol, void** address, int version, cuuint64_t /*flags*/) {
  *address = nullptr;
  if (version > commreplay::mocks::DriverVersion()) return CUDA_ERROR_INVALID_VALUE;
  *address = commreplay::mocks::FindEntry(symbol, version);
  return *address == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

}  // extern "C"
