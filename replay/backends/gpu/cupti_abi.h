#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_ABI_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_ABI_H_

// As much of CUPTI's binary interface as is used, so that the build needs none of its headers.
// It is the same from CUDA 11.0 to 13. The mock checks it against the real headers.

#include <array>
#include <cstddef>
#include <cstdint>

namespace commreplay::cupti {

using Result = int;
inline constexpr Result kSuccess = 0;

// Of cuptiGetVersion. A later release may lay its records out differently.
inline constexpr uint32_t kFirstVersion = 13;
inline constexpr uint32_t kFirstUnknownVersion = 140000;

// The other kind of kernel record makes kernels run one at a time.
inline constexpr uint32_t kConcurrentKernel = 10;
inline constexpr uint32_t kForcedFlush = 1;

// The beginning that all revisions of CUpti_ActivityKernel share from the fourth on.
struct KernelRecord {
  uint32_t kind;
  std::array<uint32_t, 3> unused;
  uint64_t start;
  uint64_t end;
  std::array<uint32_t, 15> also_unused;
  uint32_t correlation;
};

inline constexpr uint32_t kOnEntry = 0;

// CUpti_CallbackData.
struct ApiCall {
  uint32_t site;
  std::array<const void*, 7> unused;
  uint32_t correlation;
};

// The functions that launch a kernel, by callback id. An older CUPTI lacks the later ones.
inline constexpr uint32_t kDriverDomain = 1;
inline constexpr std::array<uint32_t, 7> kDriverLaunches = {307, 442, 477, 478, 480, 652, 653};
inline constexpr uint32_t kRuntimeDomain = 2;
inline constexpr std::array<uint32_t, 9> kRuntimeLaunches = {211, 214, 269, 270, 272,
                                                             430, 431, 505, 506};

using ApiCallback = void (*)(void* user, uint32_t domain, uint32_t id, const void* call);
using BufferRequest = void (*)(uint8_t** buffer, size_t* size, size_t* most_records);
using BufferReturn = void (*)(void* context, uint32_t stream, uint8_t* buffer, size_t size,
                              size_t used);

// Each function, less its "cupti", and its parameters.
#define CR_CUPTI_FUNCTIONS(X)                               \
  X(ActivityDisable, uint32_t)                              \
  X(ActivityEnable, uint32_t)                               \
  X(ActivityFlushAll, uint32_t)                             \
  X(ActivityGetNextRecord, uint8_t*, size_t, void**)        \
  X(ActivityRegisterCallbacks, BufferRequest, BufferReturn) \
  X(EnableCallback, uint32_t, void*, uint32_t, uint32_t)    \
  X(GetResultString, Result, const char**)                  \
  X(GetTimestamp, uint64_t*)                                \
  X(GetVersion, uint32_t*)                                  \
  X(Subscribe, void**, ApiCallback, void*)                  \
  X(Unsubscribe, void*)

struct Functions {
#define CR_DECLARE(name, ...) Result (*name)(__VA_ARGS__) = nullptr;
  CR_CUPTI_FUNCTIONS(CR_DECLARE)
#undef CR_DECLARE
};

}  // namespace commreplay::cupti

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_ABI_H_
