#include "replay/engine/backend_choice.h"

#include "trace_schema/model/limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::Status CheckRunOptions(const RunOptions& options) {
  if (options.iterations < 1 || options.warmup < 0) {
    return InputError("--iterations must be at least 1, and --warmup at least 0");
  }
  if (options.timeout <= Nanos(0) || options.timeout > kMaxDuration) {
    return InputError("--timeout must be above 0 and at most 30 days");
  }
  return absl::OkStatus();
}

FabricAssignment AssignFabrics(BackendChoice choice, const JobNeeds& job) {
  const std::vector<Fabric> both = {Fabric::kDevice, Fabric::kHost};
  const bool on_nccl = choice == BackendChoice::kNccl || choice == BackendChoice::kRccl ||
                       (choice == BackendChoice::kAuto && job.uses_devices && job.has_gpu);
  if (!on_nccl) return {.mpi = both};
  if (job.uses_devices && job.uses_hosts)
    return {.nccl = {Fabric::kDevice}, .mpi = {Fabric::kHost}};
  return {.nccl = both};
}

}  // namespace commreplay
