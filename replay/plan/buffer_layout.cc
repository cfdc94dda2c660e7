#include "replay/plan/buffer_layout.h"

#include <algorithm>

namespace commreplay {
namespace {

class Allocator {
 public:
  Bytes Take(Bytes size, uint8_t misalignment, DataType type) {
    const Bytes element = ElementSize(type);
    const Bytes offset = used_ + element * (misalignment / element.value());
    const int64_t block = kArenaAlignment.value();
    used_ = kArenaAlignment * (((offset + size).value() + block - 1) / block);
    return offset;
  }

  Bytes used() const { return used_; }

 private:
  Bytes used_{0};
};

// Where this rank's share starts among all shares, if it lies among them.
Bytes OwnShareOffset(const Op& op, const PlannedCommunicator& communicator) {
  if (!op.in_place || (op.kind != Kind::kAllGather && op.kind != Kind::kReduceScatter))
    return Bytes(0);
  const auto share = [&](GroupRank member) {
    return op.kind == Kind::kAllGather ? op.OutputShare(member, communicator.size())
                                       : op.InputShare(member, communicator.size());
  };
  if (!op.splits) return SizeOf(share(GroupRank(0)) * communicator.own_rank.value(), op.type);
  Elements before(0);
  for (GroupRank member(0); member < communicator.own_rank; member += GroupRank(1)) {
    before += share(member);
  }
  return SizeOf(before, op.type);
}

void LayOut(PlannedOp& planned, Bytes own_share_offset, Allocator& arena) {
  Op& op = planned.op;
  const auto take_input = [&] {
    return planned.input_offset = arena.Take(op.input_bytes(), op.input_misalignment, op.type);
  };
  const auto take_output = [&] {
    return planned.output_offset = arena.Take(op.output_bytes(), op.output_misalignment, op.type);
  };
  if (op.in_place && Info(op.kind).input == Extent::kShare &&
      Info(op.kind).output == Extent::kShare) {
    planned.output_offset = take_input();
  } else if (op.in_place && op.kind == Kind::kAllGather) {
    planned.input_offset = take_output() + own_share_offset;
  } else if (op.in_place && op.kind == Kind::kReduceScatter) {
    planned.output_offset = take_input() + own_share_offset;
  } else {
    op.in_place = false;
    take_input();
    // Open MPI takes equal addresses for the in-place form, even where one side is empty.
    if (op.input == Elements(0) && Info(op.kind).input != Extent::kNothing)
      arena.Take(Bytes(1), 0, op.type);
    take_output();
  }
}

}  // namespace

Bytes LayOutBuffers(PlannedCall& call, const PlannedCommunicator& communicator) {
  Allocator arena;
  for (PlannedOp& op : call.ops) LayOut(op, OwnShareOffset(op.op, communicator), arena);
  return arena.used();
}

Bytes SizeOfBuffers(const Ops& ops) {
  Allocator arena;
  for (const Op& op : ops) {
    PlannedOp planned{.op = op};
    LayOut(planned, Bytes(0), arena);
  }
  return arena.used();
}

}  // namespace commreplay
