// A mock of AMD's runtime and of hiprtc: HIP's names, signatures and attribute numbers, over the
// driver's mock and all its rules.

#include <cuda.h>

#include <map>

#include <string>

#include "tests/mocks/rules.h"

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char*, void**, int, cuuint64_t);

namespace {

template <typename... Arguments>
int CallDriver(const char* name, Arguments... arguments) {
  if (const CUresult started = cuInit(0); started != CUDA_SUCCESS) return started;
  void* function = nullptr;
  if (cuGetProcAddress(name, &function, 11030, 0) != CUDA_SUCCESS)
    commreplay::mocks::Violation("the mock has no {}", name);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

struct Program {
  std::string source;
  std::string code;
};

}  // namespace

#define CR_SPREAD(...) __VA_ARGS__
#define CR_FORWARD(hip_name, driver_name, parameters, arguments) \
  int hip##hip_name parameters { return CallDriver("cu" #driver_name, CR_SPREAD arguments); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void commreplay_mock() {}

// clang-format off
CR_FORWARD(GetDeviceCount, DeviceGetCount, (int* count), (count))
CR_FORWARD(DeviceGet, DeviceGet, (int* device, int index), (device, index))
CR_FORWARD(DeviceGetName, DeviceGetName, (char* text, int size, int device), (text, size, device))
CR_FORWARD(DeviceGetPCIBusId, DeviceGetPCIBusId, (char* text, int size, int device), (text, size, device))
CR_FORWARD(DeviceGetStreamPriorityRange, CtxGetStreamPriorityRange, (int* low, int* high), (low, high))
CR_FORWARD(EventCreateWithFlags, EventCreate, (void** event, unsigned flags), (event, flags))
CR_FORWARD(EventDestroy, EventDestroy, (void* event), (event))
CR_FORWARD(EventElapsedTime, EventElapsedTime, (float* time, void* from, void* to), (time, from, to))
CR_FORWARD(EventQuery, EventQuery, (void* event), (event))
CR_FORWARD(EventRecord, EventRecord, (void* event, void* stream), (event, stream))
CR_FORWARD(EventRecordWithFlags, EventRecordWithFlags, (void* event, void* stream, unsigned flags), (event, stream, flags))
CR_FORWARD(GraphDestroy, GraphDestroy, (void* graph), (graph))
CR_FORWARD(GraphExecDestroy, GraphExecDestroy, (void* graph), (graph))
CR_FORWARD(GraphInstantiate, GraphInstantiate, (void** ready, void* graph, void** node, char* log, size_t size), (ready, graph, node, log, size))
CR_FORWARD(GraphLaunch, GraphLaunch, (void* graph, void* stream), (graph, stream))
CR_FORWARD(GraphUpload, GraphUpload, (void* graph, void* stream), (graph, stream))
CR_FORWARD(LaunchHostFunc, LaunchHostFunc, (void* stream, void (*function)(void*), void* data), (stream, function, data))
CR_FORWARD(Malloc, MemAlloc, (void** block, size_t size), (block, size))
CR_FORWARD(Free, MemFree, (void* block), (block))
CR_FORWARD(HostMalloc, MemHostAlloc, (void** block, size_t size, unsigned flags), (block, size, flags))
CR_FORWARD(HostFree, MemFreeHost, (void* block), (block))
CR_FORWARD(MemGetInfo, MemGetInfo, (size_t* free, size_t* total), (free, total))
CR_FORWARD(MemcpyDtoHAsync, MemcpyDtoHAsync, (void* to, void* from, size_t size, void* stream), (to, from, size, stream))
CR_FORWARD(MemcpyHtoDAsync, MemcpyHtoDAsync, (void* to, void* from, size_t size, void* stream), (to, from, size, stream))
CR_FORWARD(MemsetD8Async, MemsetD8Async, (void* to, unsigned char value, size_t size, void* stream), (to, value, size, stream))
CR_FORWARD(ModuleGetFunction, ModuleGetFunction, (void** kernel, void* module, const char* name), (kernel, module, name))
CR_FORWARD(ModuleLoadData, ModuleLoadData, (void** module, const void* image), (module, image))
CR_FORWARD(ModuleUnload, ModuleUnload, (void* module), (module))
CR_FORWARD(ModuleLaunchKernel, LaunchKernel,
           (void* kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, void* stream, void** parameters, void** extra),
           (kernel, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra))
CR_FORWARD(StreamBeginCapture, StreamBeginCapture, (void* stream, int mode), (stream, mode))
CR_FORWARD(StreamEndCapture, StreamEndCapture, (void* stream, void** graph), (stream, graph))
CR_FORWARD(StreamCreateWithFlags, StreamCreate, (void** stream, unsigned flags), (stream, flags))
CR_FORWARD(StreamCreateWithPriority, StreamCreateWithPriority, (void** stream, unsigned flags, int priority), (stream, flags, priority))
CR_FORWARD(StreamDestroy, StreamDestroy, (void* stream), (stream))
CR_FORWARD(StreamWaitEvent, StreamWaitEvent, (void* stream, void* event, unsigned flags), (stream, event, flags))
// clang-format on

int hipSetDevice(int device) {
  void* context = nullptr;
  const int result = CallDriver("cuDevicePrimaryCtxRetain", &context, device);
  return result != 0 ? result : CallDriver("cuCtxSetCurrent", context);
}

int hipDriverGetVersion(int* version) {
  *version = 60443482;
  return 0;
}

int hipDeviceGetAttribute(int* value, int attribute, int device) {
  if (constexpr int kWallClockRate = 10017; attribute == kWallClockRate) {
    *value = 100'000;
    return 0;
  }
  const std::map<int, CUdevice_attribute> in_cuda = {
      {23, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
      {57, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
      {61, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
      {63, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT}};
  if (!in_cuda.contains(attribute))
    commreplay::mocks::Violation("the mock does not know HIP's attribute {}", attribute);
  return CallDriver("cuDeviceGetAttribute", value, in_cuda.at(attribute), device);
}

const char* hipGetErrorName(int error) {
  return error == CUDA_ERROR_NO_DEVICE ? "hipErrorNoDevice" : "hipErrorUnknown";
}

const char* hipGetErrorString(int /*error*/) { return "an error of the mock"; }

int hiprtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
  *program = new Program{source};
  return 0;
}

// The code names the kernels, as the driver's mock expects of PTX.
int hiprtcCompileProgram(Program* program, int option_count, const char** options) {
  if (option_count != 1 || std::string(options[0]) != "-DCLOCK_KHZ=100000LL")
    commreplay::mocks::Violation("the kernels are compiled without the clock's rate");
  const std::string kernel = "extern \"C\" __global__ void ";
  program->code = program->source;
  for (size_t at = 0; (at = program->code.find(kernel)) != std::string::npos;)
    program->code.replace(at, kernel.size(), ".entry ");
  return 0;
}

int hiprtcGetCodeSize(Program* program, size_t* size) {
  *size = program->code.size();
  return 0;
}

int hiprtcGetCode(Program* program, char* code) {
  program->code.copy(code, program->code.size());
  return 0;
}

int hiprtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
