#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_REHEARSAL_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_REHEARSAL_H_

#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "replay/backends/nccl/calls/nccl_library.h"
#include "replay/plan/rank_plan.h"

namespace commreplay {

// NCCL connects lazily: to a peer at the first transfer in each direction, and for a collective at
// the first use of the algorithm that its size selects. That call blocks the host until the others
// make theirs, which could deadlock an iteration and would distort it. So each communicator
// rehearses these in an order that all its members share.
class Rehearsal {
 public:
  // What to issue as one group, and the plan's calls that it stands for.
  struct Group {
    std::vector<NcclOp> ops;
    std::vector<int32_t> calls;
  };

  // A call `in_window` may run another way than the same call outside one.
  void Cover(int32_t call, const std::vector<NcclOp>& ops, bool in_window,
             const PlannedCommunicator& communicator);

  Bytes ScratchSize() const { return kSlot * static_cast<int64_t>(links_.size()); }

  // Each distinct group of collectives, and then a byte over each link.
  std::vector<Group> Groups(GpuAddress scratch) &&;

 private:
  using Shape = std::tuple<Kind, DataType, ReduceOp, GroupRank, Elements, bool>;
  static constexpr Bytes kSlot{16};

  void CoverTransfersInside(const NcclOp& op, const PlannedCommunicator& communicator);

  std::set<std::pair<GroupRank, Kind>> links_;
  // Indices into `groups_`.
  std::map<std::vector<Shape>, size_t> seen_;
  std::vector<Group> groups_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_REHEARSAL_H_
