#ifndef COMMREPLAY_REPLAY_ENGINE_BACKEND_CHOICE_H_
#define COMMREPLAY_REPLAY_ENGINE_BACKEND_CHOICE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "replay/engine/run_options.h"
#include "trace_schema/model/fabric.h"

namespace commreplay {

// True if it holds on any rank, so that all choose alike.
struct JobNeeds {
  bool uses_devices = false;
  bool uses_hosts = false;
  bool has_gpu = false;
};

// The fabrics that each back end runs. One with none is not started.
struct FabricAssignment {
  std::vector<Fabric> nccl;
  std::vector<Fabric> mpi;
};

// Refuses options that no job can run with.
absl::Status CheckRunOptions(const RunOptions& options);

FabricAssignment AssignFabrics(BackendChoice choice, const JobNeeds& job);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_BACKEND_CHOICE_H_
