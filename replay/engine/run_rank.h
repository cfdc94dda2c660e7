#ifndef COMMREPLAY_REPLAY_ENGINE_RUN_RANK_H_
#define COMMREPLAY_REPLAY_ENGINE_RUN_RANK_H_

#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "replay/coordinator/control_plane.h"
#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/engine/watchdog.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// Takes one timed iteration, when all ranks have finished it and before any starts the next. Only
// the first and the last come with more than `rank` and `iterations`.
using IterationReceiver = absl::FunctionRef<absl::Status(const RankTimings&)>;

// Prepares the back ends and runs every iteration. All ranks call it together. An error that is
// returned is the same on all of them; one that leaves others stuck ends the process through the
// watchdog. `requested_variables` names variables to record beside the usual ones.
absl::Status RunRank(const RankPlan& plan, const RunOptions& options,
                     std::span<const std::string> requested_variables, ControlPlane& world,
                     Watchdog& watchdog, IterationReceiver receive);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_RUN_RANK_H_
