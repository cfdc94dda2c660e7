#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_FAILURE_ADVICE_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_FAILURE_ADVICE_H_

#include <span>
#include <string>
#include <string_view>

#include "replay/backends/nccl/settings/nccl_release.h"

namespace commreplay {

// NCCL's own words for a failure, then its cause and remedy if it is a known one. `error` is from
// ncclGetErrorString. `warnings` are those of the log and of ncclGetLastError, oldest first; the
// last is often only a consequence.
std::string ExplainFailure(std::string_view error, std::span<const std::string> warnings,
                           const NcclFeatures& nccl);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_FAILURE_ADVICE_H_
