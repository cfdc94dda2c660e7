#include "replay/experiment/trials/slurm.h"

#include <algorithm>

#include "fmt/format.h"
#include "replay/launch/launcher.h"
#include "replay/os/environment.h"
#include "replay/os/logging.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {

std::string SlurmLauncher(const Variables& environment, int ranks) {
  if (!environment.contains("SLURM_JOB_ID")) return "";
  const auto number = [&](const char* name) { return NumberIn(environment, name).value_or(0); };
  const int nodes = std::max({number("SLURM_JOB_NUM_NODES"), number("SLURM_NNODES"), 1});
  // The shell that salloc opens may be on the login node.
  const bool on_own_node =
      environment.contains("SLURMD_NODENAME") || !environment.contains("SLURM_JOB_NODELIST");
  if (nodes == 1 && on_own_node) return "";

  // Left to itself, srun fills the first node's cores, whatever GPUs it has.
  const int per_node =
      std::min(ranks, std::max((ranks + nodes - 1) / nodes, number("SLURM_NTASKS_PER_NODE")));
  std::string command = "srun";
  if (!environment.contains("SLURM_MPI_TYPE")) command += " --mpi=pmix";
  command += fmt::format(
      " --ntasks={} --nodes={} --ntasks-per-node={} --cpu-bind=none --kill-on-bad-exit=1", ranks,
      (ranks + per_node - 1) / per_node, per_node);
  // Some releases do not pass the job's value on to its steps.
  if (const int cores = number("SLURM_CPUS_PER_TASK"); cores > 0) {
    command += fmt::format(" --cpus-per-task={}", cores);
  }
  // Or it would wait for the step that this process runs in.
  if (environment.contains("SLURM_STEP_ID")) command += " --overlap";
  return command;
}

void UseSlurmAllocation(int ranks, LaunchOptions& launch, Notes& notes) {
  const Variables environment = ReadEnvironment();
  const std::string srun = SlurmLauncher(environment, ranks);
  if (srun.empty()) return;
  if (FindProgram(environment, "srun")) {
    launch.launcher = srun;
    Tell("launching in this Slurm allocation with " + srun);
    return;
  }
  // A container inside an allocation often has none.
  const std::string warning =
      "The trials run on this host alone, and not on the Slurm allocation, because no srun is in "
      "PATH. Name a launcher with --launcher.";
  AddNote(notes, NoteCode::kAllocationUnused, warning);
  Tell("note: " + warning);
}

}  // namespace commreplay
