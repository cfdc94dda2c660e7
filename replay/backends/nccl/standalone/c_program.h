#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_C_PROGRAM_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_C_PROGRAM_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/backends/gpu_options.h"
#include "replay/backends/nccl/settings/nccl_release.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// What the calls of a plan depend on, and may differ between a baseline and a candidate.
struct ProgramSide {
  NcclRelease release;
  // Its `cuda_graph` is what is in effect, and is not implied by the job.
  GpuOptions options;
};

struct ProgramRequest {
  std::span<const RankPlan> ranks;
  // Those whose calls NCCL carries.
  std::vector<Fabric> fabrics;
  ProgramSide baseline;
  ProgramSide candidate;
  // Of the oldest GPU: 90 for sm_90.
  int capability = 90;
  int32_t warmup = 1;
  int32_t iterations = 5;
};

struct CProgram {
  // Built with CANDIDATE defined as 0 or 1, it makes the calls of that side.
  std::string source;
  // How it differs from a replay, in sentences.
  std::vector<std::string> leaves_out;
};

// A program that needs only NCCL, the CUDA driver and MPI. It holds no name from the job.
absl::StatusOr<CProgram> WriteCProgram(const ProgramRequest& request);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_C_PROGRAM_H_
