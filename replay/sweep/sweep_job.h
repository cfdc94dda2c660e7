#ifndef COMMREPLAY_REPLAY_SWEEP_SWEEP_JOB_H_
#define COMMREPLAY_REPLAY_SWEEP_SWEEP_JOB_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/plan/planner.h"
#include "replay/sweep/sweep.h"

namespace commreplay {

// Where a row is in one member's program.
struct RowPlace {
  // A burst is timed calls that follow a barrier: one call if blocking, and otherwise all. Each is
  // a step, and the step before it ends with that barrier.
  std::vector<int32_t> burst_steps;
  // The warm-up calls, then the timed ones. Empty for a member that sits the row out.
  std::vector<int32_t> calls;
};

// A sweep as a job for the engine. All its calls are on one lane, so they share one buffer.
struct SweepJob {
  Sweep sweep;
  // The parallel groups. The job also has others, for barriers and for uneven rows.
  std::vector<Group> groups;
  // By rank within a group, and by row.
  std::vector<std::vector<RowPlace>> places;
  CheckedJob job;
  JobPlan plan;
};

absl::StatusOr<SweepJob> PlanSweep(Sweep sweep);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SWEEP_SWEEP_JOB_H_
