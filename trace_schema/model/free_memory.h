#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_FREE_MEMORY_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_FREE_MEMORY_H_

#include <malloc.h>

#include <cstddef>

namespace commreplay {

// Packed lists are freed in small blocks, which glibc keeps, while it maps new pages for the large
// vectors that follow. This gives them back after work on `kernels` kernels. It walks the whole
// heap, so it does nothing for each of many small ranks.
inline void ReturnFreeMemory([[maybe_unused]] size_t kernels) {
#ifdef __GLIBC__
  constexpr size_t kManyKernels = size_t{1} << 18;
  if (kernels >= kManyKernels) malloc_trim(0);
#endif
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_FREE_MEMORY_H_
