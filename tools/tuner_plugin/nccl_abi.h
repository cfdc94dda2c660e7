#ifndef COMMREPLAY_TOOLS_TUNER_PLUGIN_NCCL_ABI_H_
#define COMMREPLAY_TOOLS_TUNER_PLUGIN_NCCL_ABI_H_

#include <cstddef>

// What NCCL and a tuner plugin know of each other. NCCL installs no header for it.

namespace commreplay::nccl_abi {

// Values of ncclResult_t.
inline constexpr int kSuccess = 0;
inline constexpr int kSystemError = 2;

inline constexpr int kWarnLevel = 2;
inline constexpr int kInfoLevel = 3;
inline constexpr unsigned long kInitSubsystem = 0x1;
inline constexpr unsigned long kTuningSubsystem = 0x40;
inline constexpr unsigned long kAllSubsystems = ~0UL;

using Logger = void (*)(int level, unsigned long subsystems, const char* file, int line,
                        const char* format, ...);

// The cost of an algorithm and protocol that cannot run the call. Of the rest, the cheapest runs.
inline constexpr float kUnusable = -1;

// NCCL declares `costs` as float**, but passes one flat table with a row for each algorithm.
// `channels` arrives as 0, which leaves their number to NCCL.

// From NCCL 2.22.
struct TunerV3 {
  const char* name;
  int (*init)(size_t ranks, size_t nodes, Logger logger, void** context);
  int (*get_coll_info)(void* context, int collective, size_t bytes, int pipelined_operations,
                       float* costs, int algorithms, int protocols, int* channels);
  int (*destroy)(void* context);
};

// From NCCL 2.24.
struct TunerV4 {
  const char* name;
  int (*init)(size_t ranks, size_t nodes, Logger logger, void** context);
  int (*get_coll_info)(void* context, int collective, size_t bytes, int pipelined_operations,
                       float* costs, int algorithms, int protocols, int registered, int* channels);
  int (*destroy)(void* context);
};

}  // namespace commreplay::nccl_abi

#endif  // COMMREPLAY_TOOLS_TUNER_PLUGIN_NCCL_ABI_H_
