#ifndef COMMREPLAY_REPLAY_LAUNCH_LIBRARY_PROBE_H_
#define COMMREPLAY_REPLAY_LAUNCH_LIBRARY_PROBE_H_

#include <string>

#include "absl/status/statusor.h"
#include "replay/backends/backend_type.h"
#include "replay/launch/launch_folder.h"
#include "replay/launch/launch_options.h"

namespace commreplay {

// The libraries that a rank would load on this host.
struct ProbedLibraries {
  std::string mpi_path;
  std::string mpi_version;

  bool has_gpu = false;
  GpuVendor vendor = GpuVendor::kNvidia;
  // Empty if it is not needed, or if it does not load, and then `nccl_problem` says why.
  std::string nccl_path;
  std::string nccl_version;
  std::string nccl_problem;
};

// Asks a worker that starts neither MPI nor NCCL. A process of its own heeds the loader's
// variables, and keeps libraries that would clash, or crash, out of this one.
absl::StatusOr<ProbedLibraries> ProbeLibraries(const RunOptions& run, const LaunchOptions& launch);

// The worker's side of it.
absl::Status AnswerProbe(const LaunchFolder& folder, const WorkerTask& task);

RunOptions WithBackend(RunOptions run, BackendChoice backend);

// These two load libraries into this process, and so are for workers.

// The back end that a rank on this host would use for GPUs, whether or not the host has any.
const BackendType& GpuBackendOnThisHost(BackendChoice choice);

struct LoadedLibrary {
  std::string path;
  std::string version;
};

// `given` is the value of --library. It needs no header, so any build can do it.
absl::StatusOr<LoadedLibrary> LoadNccl(const std::string& given, GpuVendor vendor);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LIBRARY_PROBE_H_
