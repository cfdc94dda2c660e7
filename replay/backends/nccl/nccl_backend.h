#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "replay/backends/backend.h"
#include "replay/backends/coordinator.h"

namespace commreplay {

// Whether this host has an NVIDIA GPU for this process, working or not. It decides the default
// back end, so that a broken driver or NCCL is an error and never a quiet run on MPI.
bool HostHasGpu();

// Opens the CUDA driver and NCCL (`library`, or libnccl.so.2 if empty) and takes this rank's GPU.
// It makes no call on `coordinator`, which must outlive the back end, before Prepare.
absl::StatusOr<std::unique_ptr<Backend>> CreateNcclBackend(const std::string& library,
                                                           Coordinator& coordinator);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_
