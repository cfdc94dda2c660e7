#ifndef COMMREPLAY_REPLAY_PLAN_BUFFER_LAYOUT_H_
#define COMMREPLAY_REPLAY_PLAN_BUFFER_LAYOUT_H_

#include "replay/plan/rank_plan.h"

namespace commreplay {

// Sets the offsets of the call's operations, keeping their alignment and in-place form. Returns
// how much of the arena they need.
Bytes LayOutBuffers(PlannedCall& call, const PlannedCommunicator& communicator);

// What LayOutBuffers returns for a call of `ops`, on any member.
Bytes SizeOfBuffers(const Ops& ops);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_PLAN_BUFFER_LAYOUT_H_
