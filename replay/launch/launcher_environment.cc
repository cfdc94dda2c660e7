#include "replay/launch/launcher_environment.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#include "absl/strings/numbers.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/launch/launcher/launch_command.h"
#include "replay/os/child_process.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

absl::Status RestartProgram() {
  std::vector<std::string> words;
  std::ifstream command_line("/proc/self/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  std::error_code error;
  execv(std::filesystem::read_symlink("/proc/self/exe", error).c_str(), AsArgv(words).data());
  return RunError("cannot restart with the loader's variables set: {}", std::strerror(errno));
}

}  // namespace

std::optional<int> NumberIn(const Variables& environment, const char* name) {
  const auto found = environment.find(name);
  int number = 0;
  if (found == environment.end() || !absl::SimpleAtoi(found->second, &number)) return std::nullopt;
  return number;
}

std::optional<LaunchedRank> FindLaunchedRank(const Variables& environment) {
  const auto rank_of = [&](const char* launcher, const char* rank_name,
                           const char* size_name) -> std::optional<LaunchedRank> {
    const std::optional<int> rank = NumberIn(environment, rank_name);
    if (!rank) return std::nullopt;
    LaunchedRank found{launcher, GlobalRank(*rank), NumberIn(environment, size_name)};
    if (found.launcher == "mpirun") {
      found.local_rank = NumberIn(environment, "OMPI_COMM_WORLD_LOCAL_RANK");
      found.local_size = NumberIn(environment, "OMPI_COMM_WORLD_LOCAL_SIZE");
    } else if (found.launcher == "srun") {
      found.local_rank = NumberIn(environment, "SLURM_LOCALID");
      if (NumberIn(environment, "SLURM_STEP_NUM_NODES") == 1) found.local_size = found.world_size;
    }
    return found;
  };
  // Launchers nest, so the innermost come first. RANK alone is often set for a whole container.
  if (environment.contains("TORCHELASTIC_RUN_ID")) {
    if (auto found = rank_of("torchrun", "RANK", "WORLD_SIZE")) return found;
  }
  if (auto found = rank_of("mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")) return found;
  const std::optional<int> step_tasks = NumberIn(environment, "SLURM_STEP_NUM_TASKS");
  // Slurm numbers its own steps, such as salloc's shell, from the top of 32 bits: beyond an int.
  const bool shared_step = step_tasks > 1 && NumberIn(environment, "SLURM_STEP_ID") >= 0 &&
                           !environment.contains("SLURM_PTY_PORT");
  if (shared_step) return rank_of("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  if (NumberIn(environment, "PMI_SIZE") > 1 && !environment.contains("SLURM_PTY_PORT")) {
    return rank_of("a PMI launcher, such as MPICH's mpiexec,", "PMI_RANK", "PMI_SIZE");
  }
  if (step_tasks) return std::nullopt;
  return rank_of("a PMIx launcher", "PMIX_RANK", "PMIX_SIZE");
}

absl::Status CheckLauncherMatchesMpi(const LaunchedRank& launched, int mpi_size) {
  if (launched.world_size.value_or(mpi_size) == mpi_size && launched.rank.value() < mpi_size) {
    return absl::OkStatus();
  }
  return InputError(
      "the launcher does not match the MPI library: {} started {}, but {} sees {}; launch with {}, "
      "or under Slurm with srun --mpi=pmix",
      launched.launcher,
      launched.world_size ? Counted(*launched.world_size, "rank") : "several ranks",
      MpiLibraryVersion(), mpi_size, MatchingMpirun());
}

absl::Status CheckVariables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    if (name.empty() || name.find('=') != std::string::npos ||
        (name + value).find('\0') != std::string::npos) {
      return InputError("cannot set the variable \"{}\"; write NAME=VALUE", Printable(name));
    }
  }
  return absl::OkStatus();
}

absl::Status ApplyVariables(const Variables& variables) {
  CR_RETURN_IF_ERROR(CheckVariables(variables));
  bool loader_affected = false;
  for (const auto& [name, value] : variables) {
    const char* inherited = std::getenv(name.c_str());
    if (inherited != nullptr && inherited == value) continue;
    setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
    loader_affected |=
        name.starts_with("LD_") || name.starts_with("MALLOC_") || name == "GLIBC_TUNABLES";
  }
  // For a privileged program the loader drops these variables, and it would restart for ever.
  return loader_affected && getauxval(AT_SECURE) == 0 ? RestartProgram() : absl::OkStatus();
}

}  // namespace commreplay
