#ifndef COMMREPLAY_REPLAY_PLAN_PLANNER_H_
#define COMMREPLAY_REPLAY_PLAN_PLANNER_H_

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "replay/plan/pace.h"
#include "replay/plan/rank_plan.h"
#include "replay/plan/rank_plans.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

struct JobPlan {
  Pace pace = Pace::kAsap;
  std::vector<RankPlan> ranks;
  // For each rank, where each call of its trace is among those of its plan.
  std::vector<std::vector<int32_t>> planned_call_of;
  // What the members of a call must agree on. By match, whether it can overlap another call on any
  // of them; and the matches and operations that any of them makes of a function for each member.
  std::vector<bool> overlaps;
  std::set<std::pair<int32_t, size_t>> per_member;
};

JobPlan PlanJob(const CheckedJob& job, Pace pace);

// PlanJob without `ranks`, and then those one at a time. Both arguments outlive the RankPlans.
JobPlan OutlineJob(const CheckedJob& job, Pace pace);
RankPlans PlanOnDemand(const CheckedJob& job, const JobPlan& outline);

struct MemoryNeed {
  GlobalRank rank;
  Bytes size;
  // The index of the rank's call with the largest buffers.
  int32_t largest_call = kNoIndex;
};

// The buffers of the rank that needs most. It holds one rank's plan at a time.
MemoryNeed FindNeediestRank(const CheckedJob& job, Pace pace);

// Refuses a need beyond `limit`.
absl::Status CheckMemoryLimit(const CheckedJob& job, const MemoryNeed& need, Bytes limit);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_PLAN_PLANNER_H_
