#include "replay/backends/nccl/calls/rehearsal.h"

namespace commreplay {

void Rehearsal::Cover(int32_t call, const std::vector<NcclOp>& ops, bool in_window,
                      const PlannedCommunicator& communicator) {
  std::vector<NcclOp> collectives;
  std::vector<Shape> shapes;
  for (const NcclOp& op : ops) {
    if (IsPointToPoint(op.kind)) {
      links_.emplace(op.root_or_peer, op.kind);
      continue;
    }
    if (Info(op.kind).direct) {
      CoverTransfersInside(op, communicator);
      // In a window these may go to the copy engines, which have their own first use.
      if (!in_window) continue;
    }
    collectives.push_back(op);
    shapes.emplace_back(op.kind, op.type, op.reduce_op, op.root_or_peer, op.count, in_window);
  }
  if (shapes.empty()) return;
  const auto [entry, is_new] = seen_.emplace(std::move(shapes), groups_.size());
  if (is_new) groups_.push_back({std::move(collectives)});
  groups_[entry->second].calls.push_back(call);
}

std::vector<Rehearsal::Group> Rehearsal::Groups(GpuAddress scratch) && {
  std::vector<NcclOp>& transfers = groups_.emplace_back().ops;
  for (const auto& [peer, kind] : links_) {
    transfers.push_back({.kind = kind,
                         .root_or_peer = peer,
                         .count = Elements(1),
                         .input = scratch,
                         .output = scratch});
    scratch = scratch + kSlot;
  }
  return std::move(groups_);
}

// NCCL expands these into sends and receives.
void Rehearsal::CoverTransfersInside(const NcclOp& op, const PlannedCommunicator& communicator) {
  const auto flows = [&](GroupRank from, GroupRank to) {
    const Direction direction = Info(op.kind).direction;
    return direction == Direction::kAmongAll ||
           op.root_or_peer == (direction == Direction::kToRoot ? to : from);
  };
  for (GroupRank peer(0); peer < GroupRank(communicator.size()); peer += GroupRank(1)) {
    if (peer == communicator.own_rank) continue;
    if (flows(communicator.own_rank, peer)) links_.emplace(peer, Kind::kSend);
    if (flows(peer, communicator.own_rank)) links_.emplace(peer, Kind::kRecv);
  }
}

}  // namespace commreplay
