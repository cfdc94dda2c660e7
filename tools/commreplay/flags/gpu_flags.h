#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_GPU_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_GPU_FLAGS_H_

#include <optional>
#include <string>

#include "replay/backends/gpu_options.h"
#include "tools/commreplay/command.h"

namespace commreplay {

// The arguments that make a replay on GPUs run as the production job does.
void DeclareGpuFlags(Flags& flags, GpuOptions& options);

// A flag that was given and that MPI cannot honour.
std::optional<std::string> FlagThatNeedsGpu(const GpuOptions& options);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_GPU_FLAGS_H_
