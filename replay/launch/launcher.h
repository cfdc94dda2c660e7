#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "replay/os/child_process.h"
#include "replay/os/shell_words.h"

namespace commreplay {

// Launchers such as mpirun and srun: how to run one, and what one tells the processes that it
// starts.

// Whether a --launcher runs an mpirun of its own choice, and not {mpirun}.
bool NamesOneMpirun(std::string_view launcher);

// The mpirun that was installed with the loaded MPI library, or else plain "mpirun".
std::string MatchingMpirun();

// For an mpirun or a daemon of the loaded library, where they are not set already.
Variables OpenMpiDefaults();

// Tells ranks that outnumber this host's cores to yield them. mpirun sees neither a quota nor an
// affinity mask, and spinning ranks then starve each other.
void YieldIfCrowded(int local_ranks, Variables& environment);

// The command that starts `ranks` copies of the program that is appended to it. `launcher` is
// LaunchOptions::launcher, and `environment` the one to inherit. Without `ranks`, the launcher
// decides. `mpirun` replaces MatchingMpirun.
absl::StatusOr<ProcessCommand> LauncherCommand(std::string_view launcher, std::optional<int> ranks,
                                               Variables environment, std::string mpirun = "");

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

// Whether this process has a controlling terminal.
bool HasTerminal();

// Whether this process was started from the shell of srun --pty, and is not itself a step's task.
bool IsTypedInSrunShell(const Variables& environment, bool has_terminal = HasTerminal());

// Nothing unless a launcher started this process as a rank. A shell or a script inside a Slurm
// allocation is no rank, and neither is a Slurm step of one task.
std::optional<LaunchedRank> FindLaunchedRank(const Variables& environment,
                                             bool has_terminal = HasTerminal());

// An error if this process is a task of an srun under which MPI_Init would abort. It may run a
// child, so call it before MPI has started.
absl::Status CheckSrunSuitsMpi(const Variables& environment);

// An error if MPI, which sees `mpi_size` ranks, has not found those that the launcher started.
absl::Status CheckLauncherMatchesMpi(const LaunchedRank& launched, int mpi_size);

// Whether mpirun, srun or the like started this process as a rank.
bool StartedByLauncher();
// Whether it is such a rank, other than the one that tells of an error that all ranks have.
bool IsLaterRank();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_H_
