#ifndef COMMREPLAY_REPLAY_LAUNCH_JOINED_INTRODUCTIONS_H_
#define COMMREPLAY_REPLAY_LAUNCH_JOINED_INTRODUCTIONS_H_

#include <optional>
#include <vector>

#include "replay/launch/messages.h"

namespace commreplay {

// Brings every rank's introduction to rank 0 through mpirun, which works when MPI's own connections
// do not. All ranks call it, between MPI_Init and their first message, and it takes a few seconds
// at most. Rank 0 gets an entry for each rank, empty if that was not heard; the others get none.
// Nothing is returned if this road is closed.
std::optional<std::vector<Introduction>> IntroduceThroughLauncher(const Introduction& own,
                                                                  GlobalRank rank, int world_size);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_JOINED_INTRODUCTIONS_H_
