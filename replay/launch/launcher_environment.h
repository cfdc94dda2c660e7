#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_ENVIRONMENT_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_ENVIRONMENT_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "replay/launch/launch.h"

namespace commreplay {

// What a launcher's variables say about this process.
struct LaunchedRank {
  // For messages: "srun".
  std::string launcher;
  GlobalRank rank;
  std::optional<int> world_size;
  // Among the ranks of its host.
  std::optional<int> local_rank;
  std::optional<int> local_size;
};

// Nothing unless the variable is set to a whole number.
std::optional<int> NumberIn(const Variables& environment, const char* name);

// Nothing unless a launcher started this process as a rank. A shell or a script inside a Slurm
// allocation is no rank, and neither is a Slurm step of one task.
std::optional<LaunchedRank> FindLaunchedRank(const Variables& environment);

// An error if MPI, which sees `mpi_size` ranks, has not found those that the launcher started.
absl::Status CheckLauncherMatchesMpi(const LaunchedRank& launched, int mpi_size);

// Refuses names that no environment can hold.
absl::Status CheckVariables(const Variables& variables);

// Sets them in this process. If that changes one that only the loader reads, such as
// LD_LIBRARY_PATH, the program starts again with the same arguments.
absl::Status ApplyVariables(const Variables& variables);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_ENVIRONMENT_H_
