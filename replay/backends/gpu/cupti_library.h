#ifndef COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_LIBRARY_H_
#define COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_LIBRARY_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu/cupti_abi.h"
#include "replay/os/shared_library.h"

namespace commreplay {

// Where libcupti may be, best first: with the NCCL at `nccl_path` or in its Python environment, on
// the loader's path, and in the CUDA Toolkit. Only `installed` adds what the host has for all.
std::vector<std::string> CuptiCandidates(const std::string& nccl_path, bool installed);

// Fails for a release whose records are not known.
absl::StatusOr<cupti::Functions> BindCupti(const SharedLibrary& library);

// A RunError that names CUPTI's error, unless `result` is success.
absl::Status CheckCupti(const cupti::Functions& functions, cupti::Result result,
                        const char* function);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_GPU_CUPTI_LIBRARY_H_
