#ifndef COMMREPLAY_TESTS_MOCKS_MOCKS_H_
#define COMMREPLAY_TESTS_MOCKS_MOCKS_H_

// Selects the mocks of the CUDA driver and NCCL. Link the target `gpu_mocks`. The CMake
// variable COMMREPLAY_HAS_NCCL says whether they and the NCCL back end are built.

#include <cstdlib>
#include <map>
#include <string>

#include "tests/mocks/settings.h"

namespace commreplay::mocks {

inline constexpr bool kAvailable = COMMREPLAY_MOCKS_AVAILABLE;

inline std::string Directory() { return COMMREPLAY_MOCKS_DIRECTORY; }

// For --library. With Variables() set, the default finds it too.
inline std::string NcclLibrary() { return Directory() + "/libnccl.so.2"; }

// The loader reads its path once, so these must be set before a rank's process starts.
inline std::map<std::string, std::string> Variables() {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  const std::string rest = inherited != nullptr && *inherited ? std::string(":") + inherited : "";
  return {{"LD_LIBRARY_PATH", Directory() + rest}};
}

}  // namespace commreplay::mocks

#define CR_SKIP_WITHOUT_MOCKS() \
  if (!::commreplay::mocks::kAvailable) GTEST_SKIP() << "this build has no NCCL back end"

#endif  // COMMREPLAY_TESTS_MOCKS_MOCKS_H_
