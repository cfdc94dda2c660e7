#ifndef COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_BACKEND_H_
#define COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_BACKEND_H_

#include <climits>
#include <memory>

#include "replay/backends/backend.h"
#include "replay/backends/backend_type.h"
#include "replay/backends/call_board.h"
#include "replay/coordinator/control_plane.h"

namespace commreplay {

// MPI's counts and offsets are ints.
inline constexpr Elements kMpiCountLimit{INT_MAX};

// The back end marks its calls on `board` as they finish. `world` and `board` outlive it.
// Operations beyond `count_limit`, which is the same on all ranks, run in pieces.
std::unique_ptr<Backend> CreateMpiBackend(ControlPlane& world, CallBoard& board,
                                          Elements count_limit = kMpiCountLimit);

const BackendType& MpiBackendType();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_MPI_MPI_BACKEND_H_
