#include "replay/backends/nccl/open_backend.h"

#include "replay/backends/nccl/nccl_backend.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<std::unique_ptr<Backend>> OpenNcclBackend(const GpuOptions& options,
                                                         Coordinator& coordinator) {
  // NCCL is opened first, so that a driver that it brings along is the one used. But a host
  // without a GPU is told of that, rather than that it lacks NCCL.
  const absl::StatusOr<NcclLibrary> nccl = NcclLibrary::Open(options.library, options.vendor);
  if (IsInputError(nccl.status())) return nccl.status();
  CR_ASSIGN_OR_RETURN(std::unique_ptr<Gpu> gpu,
                      OpenGpu(options.vendor, coordinator.local_rank(), options.bind));
  CR_RETURN_IF_ERROR(nccl.status());
  if (nccl->is_mock() != gpu->facts().is_mock) {
    return InputError("only one of the GPU's runtime and {} is a mock; use both or neither",
                      nccl->path());
  }
  return NewNcclBackend(std::move(gpu), *nccl, options, coordinator);
}

}  // namespace commreplay
