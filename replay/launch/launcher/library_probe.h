#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LIBRARY_PROBE_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LIBRARY_PROBE_H_

#include <string>

#include "absl/status/statusor.h"
#include "replay/launch/launcher/hand_off.h"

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
absl::Status AnswerProbe(const HandOff& hand_off, const RunOptions& run);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LIBRARY_PROBE_H_
