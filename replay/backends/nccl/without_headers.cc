// Takes the place of the back end in a build that found no CUDA or NCCL headers.

#include "replay/backends/nccl/nccl_backend.h"
#include "replay/backends/nccl/standalone/c_program.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<std::unique_ptr<Backend>> OpenNcclBackend(
    const GpuOptions& /*options*/, Coordinator& /*coordinator*/,
    const std::function<void()>& /*on_progress*/) {
  return RunError(
      "this build has no NCCL back end, because it was made without the CUDA and NCCL headers; run "
      "tools/fetch-gpu-headers and build again, or replay on the CPUs with --backend mpi");
}

absl::StatusOr<CProgram> WriteCProgram(const ProgramRequest& /*request*/) {
  return RunError("this build has no NCCL back end");
}

}  // namespace commreplay
