#include "tools/commreplay/hosts.h"

#include "replay/experiment/launch.h"
#include "replay/launch/slurm.h"
#include "replay/launch/torchrun.h"
#include "replay/os/host_resources.h"
#include "trace_schema/link/load.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

absl::StatusOr<Workload> LoadOnHosts(const TraceFlags& traces, const RunFlags& flags) {
  const auto load_here = [&] { return LoadWorkload(traces.paths, traces.read_options()); };
  const std::optional<int32_t> ranks = RanksOfTorchrun();
  if (!ranks) return load_here();
  CR_ASSIGN_OR_RETURN(LaunchOptions launch, flags.launch_options(TemporaryFolder()));
  UseTorchrunNodes(launch);
  if (launch.launcher.empty()) return load_here();
  CR_ASSIGN_OR_RETURN(const RunOptions run, flags.run_options());
  return LaunchAndLoad(traces.paths, traces.read_options(), *ranks, run, launch);
}

void UseHosts(int ranks, LaunchOptions& launch, Notes& notes) {
  UseTorchrunNodes(launch);
  UseSlurmAllocation(ranks, launch, notes);
}

absl::Status CheckRankCount(const std::string& source, int32_t ranks,
                            std::optional<int32_t> started) {
  if (started.value_or(ranks) == ranks) return absl::OkStatus();
  return InputError(
      "{} is from a job of {}, but the launcher started {}; start {}, or add --world-size {}",
      source, Counted(ranks, "rank"), *started, ranks, *started);
}

}  // namespace commreplay
