#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_RANK_STEPS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_RANK_STEPS_H_

#include <cstdint>
#include <set>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "replay/backends/nccl/calls/call_buffers.h"
#include "replay/backends/nccl/calls/substitution.h"

namespace commreplay {

// What all ranks of a replay agree on before they lower their calls.
struct StepSetting {
  std::span<const Fabric> fabrics;
  GpuOptions options;
  Abilities abilities;
  // As in JobFacts.
  std::set<int32_t> uneven_communicators;
};

// One rank's part of program.c.in.
struct RankSteps {
  // The rows of its two tables.
  std::string setup;
  std::string iteration;
  // How many of each the rows number.
  int32_t communicators = 0;
  int32_t blocks = 0;
  int32_t streams = 0;
  int32_t events = 0;
  int32_t graphs = 0;
};

// `windows` is as for PlaceBuffers.
absl::StatusOr<RankSteps> StepsOfRank(const RankPlan& plan, const StepSetting& setting,
                                      const WindowLayout& windows);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_RANK_STEPS_H_
