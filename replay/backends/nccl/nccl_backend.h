#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_

#include <memory>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"
#include "replay/backends/backend_type.h"
#include "replay/backends/gpu_options.h"
#include "replay/coordinator/coordinator.h"

namespace commreplay {

// Opens the vendor's runtime and library, and takes this rank's GPU. It makes no call on
// `coordinator`, which must outlive the back end, before Prepare.
absl::StatusOr<std::unique_ptr<Backend>> OpenNcclBackend(const GpuOptions& options,
                                                         Coordinator& coordinator);

// NCCL, or RCCL for AMD.
const BackendType& NcclBackendType(GpuVendor vendor);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_
