#ifndef COMMREPLAY_REPLAY_COORDINATOR_MPI_LIBRARY_H_
#define COMMREPLAY_REPLAY_COORDINATOR_MPI_LIBRARY_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "trace_schema/model/units.h"

namespace commreplay {

// Loads the first of OpenMpiCandidates that loads, unless the process already has an Open MPI. Only
// the first call does any work.
absl::Status LoadMpi();

// These two describe that library, and need no MPI_Init. They are empty if there is none.

// Its real path.
std::filesystem::path MpiLibraryPath();
// "Open MPI v4.1.4".
std::string MpiLibraryVersion();

bool IsOpenMpi5OrLater();

absl::Status MpiFailure(int code, std::string_view doing);

// The status of an MPI function that returned `code`.
inline absl::Status MpiStatus(int code, std::string_view doing) {
  return code == 0 ? absl::OkStatus() : MpiFailure(code, doing);
}

// Brings every rank's `bytes` to rank 0 through mpirun's name service, which works even if the
// ranks cannot reach each other. All ranks call it, between MPI_Init and their first message, and
// it takes a few seconds at most. Rank 0 gets an entry for each rank, empty if that did not arrive.
// The others get none, and neither does rank 0 under a launcher that has no such service.
std::vector<std::string> GatherThroughLauncher(std::string_view bytes, GlobalRank rank,
                                               int world_size);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_COORDINATOR_MPI_LIBRARY_H_
