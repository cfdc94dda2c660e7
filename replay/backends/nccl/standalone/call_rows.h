#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_CALL_ROWS_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_CALL_ROWS_H_

#include <cstdint>
#include <span>
#include <string>

#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// In the program's own numbers.
struct CallPlace {
  int32_t communicator = 0;
  int32_t stream = 0;
  int32_t block = 0;
};

// The rows of program.c.in that issue `ops` as one group. Their addresses are offsets into the
// block. Whatever follows from the own rank is written in terms of it, so that ranks share rows.
// `are_messages` tells the job's own sends and receives from those that stand for a collective.
std::string CallRows(std::span<const NcclOp> ops, const PlannedCommunicator& communicator,
                     CallPlace place, bool are_messages);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_STANDALONE_CALL_ROWS_H_
