#ifndef COMMREPLAY_REPLAY_PLAN_RANK_PLANS_H_
#define COMMREPLAY_REPLAY_PLAN_RANK_PLANS_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "replay/plan/rank_plan.h"

namespace commreplay {

// Gives the plans of a job one at a time, since those of a large job do not fit in memory together.
struct RankPlans {
  int32_t world_size = 0;
  std::function<RankPlan(GlobalRank)> of;
};

// `plans` is by rank, and outlives the result.
inline RankPlans EachOf(const std::vector<RankPlan>& plans) {
  return {static_cast<int32_t>(plans.size()),
          [&plans](GlobalRank rank) { return plans.at(rank.value()); }};
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_PLAN_RANK_PLANS_H_
