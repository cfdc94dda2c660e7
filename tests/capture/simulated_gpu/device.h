// A GPU that keeps time and computes nothing. Loaded ahead of the CUDA runtime, CUPTI and NCCL, it
// lets PyTorch's own NCCL back end and recorders run on a host without one.

#ifndef COMMREPLAY_TESTS_CAPTURE_SIMULATED_GPU_DEVICE_H_
#define COMMREPLAY_TESTS_CAPTURE_SIMULATED_GPU_DEVICE_H_

#include <cuda_runtime_api.h>
#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

enum { kMaxRanks = 8 };

// Times are nanoseconds of the host's monotonic clock.
typedef struct CUstream_st {
  uint32_t id;
  uint64_t busy_until;
  uint64_t capture;  // The number of the latest capture that it was part of.
} Stream;

// Whom a kernel has to meet before it can end.
typedef struct {
  struct ncclComm* comm;
  bool is_collective;
  int sends[kMaxRanks];
  int receives[kMaxRanks];
} Meeting;

typedef struct {
  const char* name;
  Meeting meeting;
} Kernel;

uint64_t Now(void);
void Launch(cudaStream_t stream, Kernel kernel, CUpti_CallbackId call);

// Blocks the host, which is simpler than a device that runs by itself.
void Meet(const Meeting* meeting);

// These tell the profiler, if one is running. The first returns the call's correlation.
uint32_t TraceCall(CUpti_CallbackId call, uint64_t start);
void TraceKernel(const char* name, uint32_t stream, uint32_t correlation, uint64_t start,
                 uint64_t end, uint64_t graph_node);
void TraceEventRecord(uint32_t stream, uint32_t event, uint32_t correlation);
void TraceStreamWait(uint32_t stream, uint32_t event, uint32_t correlation);

// Callers pass more arguments, which the C calling convention lets these ignore.
#define SUCCEEDS(name)                  \
  int name##_stub(void) __asm__(#name); \
  int name##_stub(void) { return 0; }
#define GIVES(name, type, value)             \
  int name##_stub(type* out) __asm__(#name); \
  int name##_stub(type* out) { return *out = (value), 0; }

#endif  // COMMREPLAY_TESTS_CAPTURE_SIMULATED_GPU_DEVICE_H_
