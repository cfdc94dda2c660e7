#ifndef COMMREPLAY_REPLAY_PLAN_OVERLAP_H_
#define COMMREPLAY_REPLAY_PLAN_OVERLAP_H_

#include <cstdint>
#include <vector>

#include "replay/plan/schedule.h"

namespace commreplay {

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

#endif  // COMMREPLAY_REPLAY_PLAN_OVERLAP_H_
