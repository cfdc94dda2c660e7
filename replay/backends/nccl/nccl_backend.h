#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_

#include <memory>

#include "replay/backends/backend.h"
#include "replay/backends/gpu/gpu.h"
#include "replay/backends/gpu_options.h"
#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/coordinator/coordinator.h"

namespace commreplay {

// Runs plans on the streams of `gpu`. `coordinator` outlives it.
std::unique_ptr<Backend> NewNcclBackend(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl,
                                        const GpuOptions& options, Coordinator& coordinator);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_NCCL_BACKEND_H_
