#ifndef COMMREPLAY_REPLAY_PLAN_COMPUTE_OVERLAP_H_
#define COMMREPLAY_REPLAY_PLAN_COMPUTE_OVERLAP_H_

#include "replay/plan/planner.h"

namespace commreplay {

// Whether some GPU can be in a call and in a gap at once, so that the two compete for it.
bool CallsOverlapCompute(const JobPlan& plan);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_PLAN_COMPUTE_OVERLAP_H_
