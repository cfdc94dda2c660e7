#ifndef COMMREPLAY_TESTS_DOUBLES_DOUBLES_H_
#define COMMREPLAY_TESTS_DOUBLES_DOUBLES_H_

// Selects the doubles of the CUDA driver and NCCL. Link the target `gpu_doubles`. The CMake
// variable COMMREPLAY_HAS_NCCL says whether they and the NCCL back end are built.

#include <cstdlib>
#include <map>
#include <string>

#include "tests/doubles/settings.h"

namespace commreplay::doubles {

inline constexpr bool kAvailable = COMMREPLAY_DOUBLES_AVAILABLE;

inline std::string Directory() { return COMMREPLAY_DOUBLES_DIRECTORY; }

// For --library. With Variables() set, the default finds it too.
inline std::string NcclLibrary() { return Directory() + "/libnccl.so.2"; }

// The loader reads its path once, so these must be set before a rank's process starts.
inline std::map<std::string, std::string> Variables() {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  const std::string rest = inherited != nullptr && *inherited ? std::string(":") + inherited : "";
  return {{"LD_LIBRARY_PATH", Directory() + rest}};
}

}  // namespace commreplay::doubles

#define CR_SKIP_WITHOUT_DOUBLES() \
  if (!::commreplay::doubles::kAvailable) GTEST_SKIP() << "this build has no NCCL back end"

#endif  // COMMREPLAY_TESTS_DOUBLES_DOUBLES_H_
