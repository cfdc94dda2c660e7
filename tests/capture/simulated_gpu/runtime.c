// The functions of the CUDA runtime and driver that PyTorch needs. Device memory is host memory.

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

#define CALL(name) CUPTI_RUNTIME_TRACE_CBID_##name

enum { kLaunchNs = 5000, kComputeNs = 20000, kTransferNs = 300000, kMaxNodes = 256 };

typedef struct CUevent_st {
  uint32_t id;
  uint64_t time;
  uint64_t capture;
} Event;

// Its nodes form one chain.
typedef struct CUgraph_st {
  uint32_t id;
  int size;
  Kernel nodes[kMaxNodes];
} Graph;

static _Atomic uint32_t last_id = 7;
static Stream default_stream = {.id = 7};
static uint64_t device_busy_until;
static Graph* capturing;
static _Thread_local int current_device;
static _Thread_local cudaStream_t launch_stream;

uint64_t Now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t Later(uint64_t a, uint64_t b) { return a > b ? a : b; }
static Stream* Resolve(cudaStream_t s) { return s > cudaStreamPerThread ? s : &default_stream; }
static bool IsCapturing(cudaStream_t s) {
  return capturing && Resolve(s)->capture == capturing->id;
}

static cudaError_t SleepUntil(uint64_t time, CUpti_CallbackId call) {
  const uint64_t start = Now();
  while (Now() < time) usleep(50);
  TraceCall(call, start);
  return cudaSuccess;
}

static void Run(Stream* stream, const Kernel* kernel, uint32_t correlation, uint64_t node) {
  const uint64_t start = Later(Now() + kLaunchNs, stream->busy_until);
  if (kernel->meeting.comm) Meet(&kernel->meeting);
  stream->busy_until = Later(Now(), start) + (kernel->meeting.comm ? kTransferNs : kComputeNs);
  device_busy_until = Later(device_busy_until, stream->busy_until);
  TraceKernel(kernel->name, stream->id, correlation, start, stream->busy_until, node);
}

void Launch(cudaStream_t stream, Kernel kernel, CUpti_CallbackId call) {
  if (!IsCapturing(stream)) return Run(Resolve(stream), &kernel, TraceCall(call, Now()), 0);
  if (capturing->size == kMaxNodes) abort();
  TraceCall(call, Now());
  capturing->nodes[capturing->size++] = kernel;
}

GIVES(cudaGetDeviceCount, int, 1)
GIVES(cudaGetDevice, int, current_device)
GIVES(cudaDriverGetVersion, int, CUDART_VERSION)
GIVES(cudaDeviceGetAttribute, int, 0)
GIVES(cuCtxGetCurrent, void*, &default_stream)
GIVES(cudaUserObjectCreate, void*, &default_stream)
SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaPeekAtLastError)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode)
SUCCEEDS(cudaGraphRetainUserObject)
SUCCEEDS(cudaUserObjectRelease)
SUCCEEDS(cudaStreamDestroy)
SUCCEEDS(cudaGraphDestroy)
SUCCEEDS(cudaGraphExecDestroy)
SUCCEEDS(cudaHostRegister)
SUCCEEDS(cudaHostUnregister)

cudaError_t cudaSetDevice(int device) { return current_device = device, cudaSuccess; }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return *flags = 0, *active = 1, CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult* result) {
  *function = dlsym(RTLD_DEFAULT, name);
  if (result)
    *result = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp* properties, int device) {
  *properties = (struct cudaDeviceProp){.name = "Simulated GPU",
                                        .totalGlobalMem = 1ULL << 34,
                                        .major = 10,
                                        .warpSize = 32,
                                        .multiProcessorCount = 128,
                                        .maxThreadsPerBlock = 1024,
                                        .maxThreadsPerMultiProcessor = 2048,
                                        .regsPerMultiprocessor = 65536,
                                        .regsPerBlock = 65536,
                                        .sharedMemPerBlock = 49152,
                                        .sharedMemPerMultiprocessor = 233472,
                                        .maxThreadsDim = {1024, 1024, 64},
                                        .maxGridSize = {INT32_MAX, 65535, 65535}};
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return *free = *total = 1ULL << 34, 0; }
cudaError_t cudaMalloc(void** memory, size_t size) { return posix_memalign(memory, 512, size); }
cudaError_t cudaHostAlloc(void** memory, size_t size, unsigned f) {
  return cudaMalloc(memory, size);
}
cudaError_t cudaFree(void* memory) { return free(memory), cudaSuccess; }
cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return memmove(to, from, size), cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return memset(to, value, size), cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return *least = 0, *greatest = -5, cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  *stream = calloc(1, sizeof(Stream));
  (*stream)->id = ++last_id;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return SleepUntil(Resolve(stream)->busy_until, CALL(cudaStreamSynchronize_v3020));
}

cudaError_t cudaDeviceSynchronize(void) {
  return SleepUntil(device_busy_until, CALL(cudaDeviceSynchronize_v3020));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  *event = calloc(1, sizeof(Event));
  (*event)->id = ++last_id;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return cudaFree(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->time = Later(Now(), Resolve(stream)->busy_until);
  event->capture = IsCapturing(stream) ? capturing->id : 0;
  TraceEventRecord(Resolve(stream)->id, event->id, TraceCall(CALL(cudaEventRecord_v3020), Now()));
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return cudaEventRecord(event, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event, unsigned flags) {
  Stream* stream = Resolve(handle);
  stream->busy_until = Later(stream->busy_until, event->time);
  if (event->capture) stream->capture = event->capture;
  TraceStreamWait(stream->id, event->id, TraceCall(CALL(cudaStreamWaitEvent_v3020), Now()));
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return Now() < event->time ? cudaErrorNotReady : 0;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return SleepUntil(event->time, CALL(cudaEventSynchronize_v3020));
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return *ms = (int64_t)(end->time - start->time) / 1e6, cudaSuccess;
}

// What the compiler makes of kernel<<<...>>>().
GIVES(__cudaGetKernel, void*, &default_stream)

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  return launch_stream = stream, 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
  return *stream = launch_stream, cudaSuccess;
}

cudaError_t __cudaLaunchKernel(void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  Launch(stream, (Kernel){.name = "elementwise_kernel"}, CALL(cudaLaunchKernel_v7000));
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  capturing = calloc(1, sizeof(Graph));
  stream->capture = capturing->id = ++last_id;
  TraceCall(CALL(cudaStreamBeginCapture_v10000), Now());
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  TraceCall(CALL(cudaStreamEndCapture_v10000), Now());
  return *graph = capturing, capturing = NULL, cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus* status) {
  return *status = IsCapturing(stream), cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** last, const cudaGraphEdgeData** edges,
                                     size_t* count) {
  if (id && capturing) *id = capturing->id;
  if (graph) *graph = capturing;
  if (count) *count = 0;
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return *count = graph->size, cudaSuccess;
}

// As in CUDA, the executable graph has an id of its own.
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  Graph* copy = memcpy(malloc(sizeof(Graph)), graph, sizeof(Graph));
  copy->id = ++last_id;
  TraceCall(CALL(cudaGraphInstantiateWithFlags_v11040), Now());
  return *executable = (cudaGraphExec_t)copy, cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const Graph* graph = (const Graph*)executable;
  const uint32_t correlation = TraceCall(CALL(cudaGraphLaunch_v10000), Now());
  for (int i = 0; i < graph->size; ++i) {
    Run(Resolve(stream), &graph->nodes[i], correlation, (uint64_t)graph->id << 32 | i);
  }
  return cudaSuccess;
}

// For the stand-in of cuda.bindings.
const Graph* GraphBeingCaptured(void) { return capturing; }
