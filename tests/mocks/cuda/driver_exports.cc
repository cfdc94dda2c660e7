// The symbols of libcuda.so.1 that the C program of a bug report links against. The back end needs
// none of them, as it asks cuGetProcAddress.

#include "tests/mocks/cuda/driver_core.h"
#include "tests/mocks/cuda/inventory.h"

// cuda.h gives the name its revision, and checks the parameters.
#define CR_EXPORT(name, parameters, ...)                                              \
  extern "C" CUresult cu##name parameters {                                           \
    void* const entry =                                                               \
        commreplay::mocks::FindEntry("cu" #name, commreplay::mocks::DriverVersion()); \
    return reinterpret_cast<decltype(&cu##name)>(entry)(__VA_ARGS__);                 \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CR_EXPORT(CtxGetStreamPriorityRange, (int* least, int* greatest), least, greatest)
CR_EXPORT(CtxSetCurrent, (CUcontext context), context)
CR_EXPORT(DeviceGet, (CUdevice * device, int ordinal), device, ordinal)
CR_EXPORT(DeviceGetCount, (int* count), count)
CR_EXPORT(DevicePrimaryCtxRetain, (CUcontext * context, CUdevice device), context, device)
CR_EXPORT(EventCreate, (CUevent * event, unsigned flags), event, flags)
CR_EXPORT(EventQuery, (CUevent event), event)
CR_EXPORT(EventRecord, (CUevent event, CUstream stream), event, stream)
CR_EXPORT(GetErrorName, (CUresult error, const char** name), error, name)
CR_EXPORT(GraphDestroy, (CUgraph graph), graph)
CR_EXPORT(GraphExecDestroy, (CUgraphExec ready), ready)
CR_EXPORT(GraphInstantiateWithFlags, (CUgraphExec * ready, CUgraph graph, unsigned long long flags),
          ready, graph, flags)
CR_EXPORT(GraphLaunch, (CUgraphExec ready, CUstream stream), ready, stream)
CR_EXPORT(LaunchKernel,
          (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
           unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
           void** arguments, void** extra),
          function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
          arguments, extra)
CR_EXPORT(MemAlloc, (CUdeviceptr * address, size_t size), address, size)
CR_EXPORT(MemsetD8Async, (CUdeviceptr address, unsigned char value, size_t size, CUstream stream),
          address, value, size, stream)
CR_EXPORT(ModuleGetFunction, (CUfunction * function, CUmodule module, const char* name), function,
          module, name)
CR_EXPORT(ModuleLoadData, (CUmodule * module, const void* image), module, image)
CR_EXPORT(StreamBeginCapture, (CUstream stream, CUstreamCaptureMode mode), stream, mode)
CR_EXPORT(StreamCreateWithPriority, (CUstream * stream, unsigned flags, int priority), stream,
          flags, priority)
CR_EXPORT(StreamEndCapture, (CUstream stream, CUgraph* graph), stream, graph)
CR_EXPORT(StreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), stream, event, flags)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
