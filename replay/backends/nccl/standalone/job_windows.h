#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_JOB_WINDOWS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_JOB_WINDOWS_H_

#include <span>
#include <vector>

#include "replay/backends/nccl/calls/call_buffers.h"

namespace commreplay {

// What AgreeOnWindows would give each rank, found in one process.
std::vector<WindowLayout> WindowsOfJob(std::span<const RankPlan> ranks,
                                       std::span<const Fabric> fabrics);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_JOB_WINDOWS_H_
