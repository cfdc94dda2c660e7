#ifndef COMMREPLAY_TESTS_DOUBLES_DOUBLES_H_
#define COMMREPLAY_TESTS_DOUBLES_DOUBLES_H_

// Selects the doubles of the CUDA driver and NCCL. Link the target `gpu_doubles`. The CMake
// variable COMMREPLAY_HAS_NCCL says whether they and the NCCL back end are built.

#include <cstdlib>
#include <map>
#include <string>

namespace commreplay::doubles {

inline constexpr bool kAvailable = COMMREPLAY_DOUBLES_AVAILABLE;

// What the doubles pose as. Each is read when a library starts.
inline constexpr char kNcclVersionVariable[] = "DOUBLE_NCCL_VERSION";    // "2.28.9"
inline constexpr char kDriverVersionVariable[] = "DOUBLE_CUDA_VERSION";  // "13000"
inline constexpr char kGpuCountVariable[] = "DOUBLE_GPU_COUNT";          // "64"
inline constexpr char kGpuMemoryVariable[] = "DOUBLE_GPU_MEMORY";        // Bytes; 16 GiB.
inline constexpr char kCapabilityVariable[] = "DOUBLE_GPU_CAPABILITY";   // "90"
// Seconds that a rank waits for a partner before it reports a hang. Unset, it waits as NCCL does.
inline constexpr char kPatienceVariable[] = "DOUBLE_NCCL_PATIENCE";
// The process's n-th group, counted from 1, fails on the device with an asynchronous error.
inline constexpr char kFailingGroupVariable[] = "DOUBLE_NCCL_FAILING_GROUP";

// A process that breaks a rule prints this and the rule on standard error, and exits.
inline constexpr char kViolationPrefix[] = "GPU double: rule broken: ";
inline constexpr int kViolationExitStatus = 70;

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
