#ifndef COMMREPLAY_REPLAY_ENGINE_PLANNED_DELAYS_H_
#define COMMREPLAY_REPLAY_ENGINE_PLANNED_DELAYS_H_

#include "replay/plan/rank_plan.h"

namespace commreplay {

// What a plan's delays come to if its calls take no time.
struct PlannedDelays {
  Nanos whole_pass{0};
  // The longest that the rank can go without finishing a call, through no fault.
  Nanos longest_quiet{0};
};

PlannedDelays MeasurePlannedDelays(const RankPlan& plan);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ENGINE_PLANNED_DELAYS_H_
