#ifndef COMMREPLAY_REPLAY_PLAN_SCHEDULE_H_
#define COMMREPLAY_REPLAY_PLAN_SCHEDULE_H_

#include <cstdint>
#include <span>
#include <vector>
#include "replay/plan/pace.h"
#include "replay/plan/rank_plan.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// The lanes and nodes of a rank's plan. PlanNode::call is still an index into the trace's calls.
struct Schedule {
  std::vector<Fabric> lanes;
  std::vector<PlanNode> nodes;
};

// `start_offset` is how long after the earliest rank this one starts. The isolated pace puts a
// barrier before each tie in `order`, which is CheckedJob::order or a part that has the rank's own.
Schedule ScheduleRank(const CheckedJob& job, int32_t rank, Pace pace, Nanos start_offset,
                      std::span<const int32_t> order);

// Which calls of one rank can be in flight together, whatever the timing.
struct Overlap {
  // By node.
  std::vector<bool> overlaps_another;
  // For each lane with calls, a number that it shares only with lanes of its fabric whose calls
  // never overlap its own. The numbers rise from 0 without holes.
  std::vector<int32_t> arena_of_lane;
};

Overlap FindOverlap(const Schedule& schedule);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_PLAN_SCHEDULE_H_
