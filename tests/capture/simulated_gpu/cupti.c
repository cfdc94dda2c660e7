// The functions of CUPTI that Kineto needs. A profile's records must fit into one buffer.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device.h"

enum { kMaxDepth = 64 };

typedef union {
  CUpti_Activity any;
  CUpti_ActivityAPI call;
  CUpti_ActivityKernel11 kernel;
  CUpti_ActivityExternalCorrelation external;
  CUpti_ActivityCudaEvent2 event;
  CUpti_ActivitySynchronization2 wait;
} Record;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static uint8_t* buffer;
static size_t buffer_size, buffer_used;
static _Atomic uint32_t last_correlation;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static CUpti_TimestampCallbackFunc profiler_clock;
static uint64_t first_time, first_tick;
static _Thread_local struct {
  int depth;
  uint64_t ids[kMaxDepth];
} external[CUPTI_EXTERNAL_CORRELATION_KIND_SIZE];

static void Add(Record record) {
  if (!enabled[record.any.kind]) return;
  pthread_mutex_lock(&mutex);
  size_t max_records;
  if (!buffer) request_buffer(&buffer, &buffer_size, &max_records);
  if (buffer_used + sizeof(record) > buffer_size) abort();
  memcpy(buffer + buffer_used, &record, sizeof(record));
  buffer_used += sizeof(record);
  pthread_mutex_unlock(&mutex);
}

uint32_t TraceCall(CUpti_CallbackId call, uint64_t start) {
  const uint32_t correlation = ++last_correlation;
  for (int kind = 0; kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE; ++kind) {
    if (external[kind].depth == 0) continue;
    Add((Record){.external = {.kind = CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                              .externalKind = kind,
                              .externalId = external[kind].ids[external[kind].depth - 1],
                              .correlationId = correlation}});
  }
  Add((Record){.call = {.kind = CUPTI_ACTIVITY_KIND_RUNTIME,
                        .cbid = call,
                        .start = start,
                        .end = Now(),
                        .processId = getpid(),
                        .threadId = pthread_self(),
                        .correlationId = correlation}});
  return correlation;
}

void TraceKernel(const char* name, uint32_t stream, uint32_t correlation, uint64_t start,
                 uint64_t end, uint64_t graph_node) {
  Add((Record){.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                          .name = name,
                          .start = start,
                          .end = end,
                          .contextId = 1,
                          .streamId = stream,
                          .correlationId = correlation,
                          .graphId = graph_node >> 32,
                          .graphNodeId = graph_node,
                          .gridX = 1,
                          .gridY = 1,
                          .gridZ = 1,
                          .blockX = 128,
                          .blockY = 1,
                          .blockZ = 1}});
}

void TraceEventRecord(uint32_t stream, uint32_t event, uint32_t correlation) {
  Add((Record){.event = {.kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT,
                         .correlationId = correlation,
                         .contextId = 1,
                         .streamId = stream,
                         .eventId = event}});
}

void TraceStreamWait(uint32_t stream, uint32_t event, uint32_t correlation) {
  Add((Record){.wait = {.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                        .type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT,
                        .start = Now(),
                        .end = Now(),
                        .correlationId = correlation,
                        .contextId = 1,
                        .streamId = stream,
                        .cudaEventId = event}});
}

#define ON_PROFILER_CLOCK(record)                                                         \
  (record).start = first_tick + (int64_t)((int64_t)((record).start - first_time) * rate), \
  (record).end = first_tick + (int64_t)((int64_t)((record).end - first_time) * rate)

static void ConvertTimes(Record* record, double rate) {
  if (record->any.kind == CUPTI_ACTIVITY_KIND_RUNTIME) ON_PROFILER_CLOCK(record->call);
  if (record->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ON_PROFILER_CLOCK(record->kernel);
  if (record->any.kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION) ON_PROFILER_CLOCK(record->wait);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  pthread_mutex_lock(&mutex);
  if (buffer) {
    const double rate = (double)(profiler_clock() - first_tick) / (Now() - first_time);
    for (size_t i = 0; i < buffer_used / sizeof(Record); ++i)
      ConvertTimes((Record*)buffer + i, rate);
    complete_buffer(NULL, 0, buffer, buffer_size, buffer_used);
    buffer = NULL;
    buffer_used = 0;
  }
  pthread_mutex_unlock(&mutex);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* first, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record ? (uint8_t*)*record + sizeof(Record) : first;
  if (next >= first + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return *record = (CUpti_Activity*)next, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return request_buffer = request, complete_buffer = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return profiler_clock = clock, first_tick = clock(), first_time = Now(), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return enabled[kind] = true, 0; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return enabled[kind] = false, 0; }

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   uint64_t id) {
  if (external[kind].depth == kMaxDepth) abort();
  return external[kind].ids[external[kind].depth++] = id, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t* id) {
  if (external[kind].depth > 0) --external[kind].depth;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* dropped) {
  return *dropped = 0, CUPTI_SUCCESS;
}

SUCCEEDS(cuptiActivityEnableCudaEventDeviceTimestamps)
SUCCEEDS(cuptiActivityEnableDriverApi)
SUCCEEDS(cuptiActivityEnableRuntimeApi)
SUCCEEDS(cuptiActivitySetAttribute)
SUCCEEDS(cuptiEnableCallback)
SUCCEEDS(cuptiEnableDomain)
SUCCEEDS(cuptiFinalize)
SUCCEEDS(cuptiSubscribe)
SUCCEEDS(cuptiUnsubscribe)
GIVES(cuptiGetVersion, uint32_t, CUPTI_API_VERSION)

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
  return *text = "an error of the simulated GPU", CUPTI_SUCCESS;
}

#define NAMED(call) [CUPTI_RUNTIME_TRACE_CBID_##call] = #call

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t call, const char** name) {
  static const char* const names[CUPTI_RUNTIME_TRACE_CBID_SIZE] = {
      NAMED(cudaDeviceSynchronize_v3020), NAMED(cudaEventRecord_v3020),
      NAMED(cudaEventSynchronize_v3020),  NAMED(cudaGraphInstantiateWithFlags_v11040),
      NAMED(cudaGraphLaunch_v10000),      NAMED(cudaLaunchKernel_v7000),
      NAMED(cudaLaunchKernelExC_v11060),  NAMED(cudaStreamBeginCapture_v10000),
      NAMED(cudaStreamEndCapture_v10000), NAMED(cudaStreamSynchronize_v3020),
      NAMED(cudaStreamWaitEvent_v3020)};
  const bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  *name = is_runtime && call < CUPTI_RUNTIME_TRACE_CBID_SIZE ? names[call] : NULL;
  return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}
