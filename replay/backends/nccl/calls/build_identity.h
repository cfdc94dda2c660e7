#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_BUILD_IDENTITY_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_BUILD_IDENTITY_H_

#include <string>

namespace commreplay {

// Tells builds apart, wherever they are installed: the linker's build id of the loaded library that
// holds `function`, or else a digest of its code. Neither changes when a file is stripped or moved.
std::string BuildIdentity(const void* function);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_BUILD_IDENTITY_H_
