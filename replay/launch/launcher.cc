#include "replay/launch/launcher.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "replay/backends/settings/secrets.h"
#include "replay/coordinator/mpi_installation.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/launch/slurm.h"
#include "replay/launch/torchrun.h"
#include "replay/os/child_process.h"
#include "replay/os/environment.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

constexpr char kYieldVariable[] = "OMPI_MCA_mpi_yield_when_idle";

// Whether the command is a launcher that takes -n, and has not been given a count.
bool LacksRankCount(const std::vector<std::string>& words) {
  const std::string program = fs::path(words.front()).stem().string();
  const auto gives_count = [&](const std::string& word) {
    const std::string flag = word.substr(0, word.find('='));
    const bool joined = flag.size() > 2 && flag.starts_with("-n") && absl::ascii_isdigit(flag[2]);
    return joined || flag == "-n" || flag == "--n" || flag == "-np" || flag == "--np" ||
           flag == "--ntasks" || (flag == "-c" && program != "srun");
  };
  return (IsMpirun(words.front()) || program == "srun") && std::ranges::none_of(words, gives_count);
}

bool HasNetworkFabric() {
  return std::ranges::any_of(std::array{"/sys/class/infiniband", "/sys/class/cxi"},
                             [](const char* devices) {
                               std::error_code error;
                               return !fs::is_empty(devices, error) && !error;
                             });
}

// Open MPI 4 can be built with Slurm's older PMI libraries too, as in NVIDIA's containers. False
// where that cannot be told.
bool NeedsPmix(const Variables& environment) {
  if (!MpiLibraryVersion().starts_with("Open MPI v")) return false;
  if (IsOpenMpi5OrLater()) return true;
  const fs::path info = fs::path(MatchingMpirun()).replace_filename("ompi_info");
  const DeferredInterruptions interruptions;
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
  const absl::StatusOr<ChildEnd> end =
      RunChild({{"/bin/sh", "-c", R"(exec "$0" --parsable >&2)", info.string()}, environment},
               interruptions, [&](const RunningChild&) {
                 return Clock::now() < deadline && interruptions.signals().caught() == 0;
               });
  if (!end.ok() || end->exit_status != 0) return false;
  return std::ranges::none_of(std::array{"s1", "s2", "cray"}, [&](const char* component) {
    return absl::StrContains(end->errors, fmt::format("mca:pmix:{}:", component));
  });
}

ProcessCommand LocalMpirun(const std::string& mpirun, int ranks, Variables environment) {
  // With these, mpirun would spread over the allocation, and its ranks pass for Slurm's tasks.
  std::erase_if(environment, [](const auto& variable) {
    const std::string& name = variable.first;
    return name.starts_with("SLURM_") || name.starts_with("PMI_") ||
           name.starts_with("TORCHELASTIC_");
  });
  YieldIfCrowded(ranks, environment);
  // Open MPI would choose shared memory too, after a fifth of a second spent looking for hardware
  // and, in version 5, complaints about network interfaces.
  if (!HasNetworkFabric()) {
    environment.insert({{"OMPI_MCA_pml", "ob1"}, {"OMPI_MCA_btl", "self,vader"}});
  }
  const std::string count = std::to_string(ranks);
  // Unbound, because NCCL's threads need cores too, and two runs would be bound to the same ones.
  return {
      {mpirun, "-n", count, "--host", "localhost:" + count, "--oversubscribe", "--bind-to", "none"},
      std::move(environment)};
}

}  // namespace

bool NamesOneMpirun(std::string_view launcher) {
  const absl::StatusOr<std::vector<std::string>> words = SplitWords(launcher);
  return words.ok() && !words->empty() && IsMpirun(words->front());
}

std::string MatchingMpirun() {
  return MpirunInstalledWith(MpiLibraryPath()).value_or("mpirun").string();
}

Variables OpenMpiDefaults() {
  Variables defaults = {
      // Containers run as root, and the ranks do no more than this process could.
      {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
      {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
      // On a busy host, Open MPI 4's mpirun can miss a rank's MPI_Finalize and fail a finished job.
      {"OMPI_MCA_orte_allowed_exit_without_sync", "1"}};
  // PMIx 5's store in shared memory asks for an impossible address under RHEL 8's loader.
  if (IsOpenMpi5OrLater()) defaults.emplace("PMIX_MCA_gds", "hash");
  return defaults;
}

void YieldIfCrowded(int local_ranks, Variables& environment) {
  if (local_ranks > UsableCores(AllowedCores())) environment.emplace(kYieldVariable, "1");
}

absl::StatusOr<ProcessCommand> LauncherCommand(std::string_view launcher, std::optional<int> ranks,
                                               Variables environment, std::string mpirun) {
  environment.merge(OpenMpiDefaults());
  absl::StatusOr<std::vector<std::string>> split = SplitWords(launcher);
  CR_RETURN_IF_ERROR(
      InContext(split.ok() ? CheckNothingIsHidden(launcher) : split.status(), "--launcher"));
  std::vector<std::string> words = *std::move(split);
  const bool of_torchrun = IsTorchrunLauncher(launcher);
  if (mpirun.empty() &&
      (words.empty() || of_torchrun || absl::StrContains(std::string(launcher), "{mpirun}"))) {
    CR_RETURN_IF_ERROR(LoadMpi());
    mpirun = MatchingMpirun();
  }
  if (of_torchrun) return MpirunOnTorchrunNodes(mpirun, std::move(environment));
  for (std::string& word : words) absl::StrReplaceAll({{"{mpirun}", mpirun}}, &word);
  if (words.empty()) return LocalMpirun(mpirun, ranks.value_or(1), std::move(environment));
  AdaptEnvironmentForSrun(words, environment);
  if (std::ranges::count(words, "--overcommit") > 0) environment.emplace(kYieldVariable, "1");
  if (!ranks) {
    if (launcher.find("{n}") == std::string_view::npos) return ProcessCommand{words, environment};
    return InputError("--launcher has {{n}}; say with --world-size what it stands for");
  }
  const std::string count = std::to_string(*ranks);
  int placeholders = 0;
  for (std::string& word : words) placeholders += absl::StrReplaceAll({{"{n}", count}}, &word);
  // Straight after the program, since the command may end in a wrapper such as numactl.
  if (placeholders == 0 && LacksRankCount(words)) words.insert(words.begin() + 1, {"-n", count});
  return ProcessCommand{std::move(words), std::move(environment)};
}

bool HasTerminal() {
  const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  return terminal >= 0 && close(terminal) == 0;
}

bool IsTypedInSrunShell(const Variables& environment, bool has_terminal) {
  // Steps that are started from that shell inherit its variable, but not its terminal.
  return environment.contains("SLURM_PTY_PORT") && has_terminal &&
         NumberIn(environment, "SLURM_TASK_PID") != getpid();
}

std::optional<LaunchedRank> FindLaunchedRank(const Variables& environment, bool has_terminal) {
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
  const bool typed_in_shell = IsTypedInSrunShell(environment, has_terminal);
  // Slurm numbers its own steps, such as salloc's shell, from the top of 32 bits: beyond an int.
  const bool shared_step =
      step_tasks > 1 && NumberIn(environment, "SLURM_STEP_ID") >= 0 && !typed_in_shell;
  if (shared_step) return rank_of("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS");
  if (NumberIn(environment, "PMI_SIZE") > 1 && !typed_in_shell) {
    return rank_of("a PMI launcher, such as MPICH's mpiexec,", "PMI_RANK", "PMI_SIZE");
  }
  if (step_tasks) return std::nullopt;
  return rank_of("a PMIx launcher", "PMIX_RANK", "PMIX_SIZE");
}

absl::Status CheckSrunSuitsMpi(const Variables& environment) {
  const bool is_task =
      NumberIn(environment, "SLURM_STEP_ID") >= 0 && !environment.contains("OMPI_COMM_WORLD_RANK");
  const Clock::time_point start = Clock::now();
  if (!is_task || environment.contains("PMIX_NAMESPACE") || !NeedsPmix(environment))
    return absl::OkStatus();
  // The first task's failure may end the others, so it lets them get this far.
  if (NumberIn(environment, "SLURM_PROCID") == 0)
    std::this_thread::sleep_for(Clock::now() - start + std::chrono::seconds(1));
  return InputError(
      "srun started the ranks without PMIx, which {} needs; write srun --mpi=pmix, or set "
      "SLURM_MPI_TYPE=pmix. If srun --mpi=list shows no pmix, launch with {} inside the allocation",
      MpiLibraryVersion(), MatchingMpirun());
}

absl::Status CheckLauncherMatchesMpi(const LaunchedRank& launched, int mpi_size) {
  if (launched.world_size.value_or(mpi_size) == mpi_size && launched.rank.value() < mpi_size) {
    return absl::OkStatus();
  }
  if (launched.launcher == "torchrun")
    return InputError("torchrun cannot start the program itself; write torchrun ... -m commreplay");
  return InputError(
      "the launcher does not match the MPI library: {} started {}, but {} sees {}; launch with {}, "
      "or under Slurm with srun --mpi=pmix",
      launched.launcher,
      launched.world_size ? Counted(*launched.world_size, "rank") : "several ranks",
      MpiLibraryVersion(), mpi_size, MatchingMpirun());
}

bool StartedByLauncher() { return FindLaunchedRank(ReadEnvironment()).has_value(); }

bool IsLaterRank() {
  return FindLaunchedRank(ReadEnvironment()).value_or(LaunchedRank{}).rank != GlobalRank(0);
}

}  // namespace commreplay
