#ifndef COMMREPLAY_REPLAY_ENGINE_RUN_RANK_H_
#define COMMREPLAY_REPLAY_ENGINE_RUN_RANK_H_

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "replay/backends/mpi/mpi_world.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/engine/watchdog.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// All ranks call these together. An error that is returned is the same on all of them; one that
// leaves others stuck ends the process through the watchdog.

// The error of the lowest rank that has one.
absl::Status AgreeOrAbandon(const absl::Status& own, MpiWorld& world, Watchdog& watchdog);

// Prepares the back ends and runs every pass. `requested_variables` names variables to record
// beside the usual ones.
absl::StatusOr<RankTimings> RunRank(const RankPlan& plan, const RunOptions& options,
                                    std::span<const std::string> requested_variables,
                                    MpiWorld& world, Watchdog& watchdog);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RUN_RANK_H_
