#include "tests/support/test_job.h"

#include <algorithm>

namespace commreplay {
namespace {

Bytes AlignUp(Bytes size) {
  return (size + kArenaAlignment - Bytes(1)) / kArenaAlignment.value() * kArenaAlignment.value();
}

// Places the buffers from `start`, and moves that beyond them.
PlannedOp Place(const Op& op, const PlannedCommunicator& group, Bytes& start) {
  const Bytes first = start + ElementSize(op.type);
  PlannedOp planned{op, first, AlignUp(first + op.input_bytes()) + ElementSize(op.type)};
  if (op.in_place) {
    planned.output_offset = first;
    for (GroupRank member(0); member < group.own_rank; member += GroupRank(1)) {
      if (op.kind == Kind::kAllGather || op.kind == Kind::kGather) {
        planned.input_offset += SizeOf(op.OutputShare(member, group.size()), op.type);
      } else if (op.kind == Kind::kReduceScatter || op.kind == Kind::kScatter) {
        planned.output_offset += SizeOf(op.InputShare(member, group.size()), op.type);
      }
    }
  }
  start = AlignUp(
      std::max(planned.input_offset + op.input_bytes(), planned.output_offset + op.output_bytes()));
  return planned;
}

}  // namespace

Op Collective::For(int member, int group_size) const {
  // Member 0 exchanges even shares in an uneven all-to-all, so it cannot tell that it is one.
  const auto between = [&](int from, int to) {
    if (!uneven) return Elements(share);
    if (kind == Kind::kAllToAll) {
      return Elements(from == 0 || to == 0 ? share
                                           : share * ((2 * from + 2 * to + (from > to)) % 3));
    }
    return Elements(share * (((kind == Kind::kAllGather ? from : to) + 2) % 3));
  };
  const auto side = [&](Extent extent, bool input, std::vector<Elements>& shares) {
    if (extent == Extent::kShare) return between(member, member);
    Elements total(0);
    if (extent == Extent::kAllShares || (extent == Extent::kAllSharesOnRoot && member == root)) {
      for (int other = 0; other < group_size; ++other) {
        total += shares.emplace_back(input ? between(member, other) : between(other, member));
      }
    }
    return total;
  };
  const bool rooted_elsewhere = (kind == Kind::kGather || kind == Kind::kScatter) && member != root;
  Op op{.kind = kind,
        .type = type,
        .reduce_op = reduce_op,
        .in_place = (in_place_members >> member & 1) != 0 && kind != Kind::kAllToAll &&
                    kind != Kind::kBarrier && !rooted_elsewhere,
        .root_or_peer = GroupRank(root)};
  Splits splits;
  op.input = side(Info(kind).input, true, splits.input);
  op.output = side(Info(kind).output, false, splits.output);
  if (uneven && (kind != Kind::kAllToAll || member != 0)) {
    op.splits = std::make_shared<Splits>(std::move(splits));
  }
  return op;
}

Op Send(int peer, int64_t count, int32_t tag, DataType type) {
  return {.kind = Kind::kSend,
          .type = type,
          .root_or_peer = GroupRank(peer),
          .tag = tag,
          .input = Elements(count)};
}

Op Recv(int peer, int64_t count, int32_t tag, DataType type) {
  Op op = Send(peer, count, tag, type);
  op.kind = Kind::kRecv;
  std::swap(op.input, op.output);
  return op;
}

TestJob::TestJob(int ranks, Fabric fabric) {
  std::vector<int> everyone;
  for (int rank = 0; rank < ranks; ++rank) {
    everyone.push_back(rank);
    plans_.push_back({.rank = GlobalRank(rank), .world_size = ranks});
    AddNode(rank, {});
  }
  AddLane(Fabric::kHost);
  AddLane(fabric);
  AddGroup(everyone, fabric);
}

int TestJob::AddGroup(const std::vector<int>& members, Fabric fabric) {
  PlannedCommunicator group{.id = static_cast<int32_t>(groups_.size()),
                            .name = std::to_string(groups_.size()),
                            .fabric = fabric};
  for (const int member : members) group.members.emplace_back(member);
  for (const int member : members) {
    plans_[member].communicators.push_back(group);
    group.own_rank += GroupRank(1);
  }
  for (RankPlan& plan : plans_) plan.job_uses_devices |= fabric == Fabric::kDevice;
  groups_.push_back(members);
  return group.id;
}

int32_t TestJob::AddLane(Fabric fabric) {
  for (RankPlan& plan : plans_) {
    plan.lanes.push_back(fabric);
    plan.arenas.push_back({.fabric = fabric});
  }
  return static_cast<int32_t>(plans_.front().lanes.size()) - 1;
}

int32_t TestJob::AddNode(int rank, PlanNode node) {
  node.step = plans_[rank].step_count - 1;
  plans_[rank].nodes.push_back(std::move(node));
  return LastNode(rank);
}

int32_t TestJob::AddCall(int rank, const std::vector<Op>& ops, int group, int32_t lane) {
  RankPlan& plan = plans_[rank];
  const auto communicator = std::ranges::find(plan.communicators, group, &PlannedCommunicator::id);
  PlannedCall call{.communicator = static_cast<int32_t>(communicator - plan.communicators.begin()),
                   .arena = lane,
                   .blocking = blocking_};
  Bytes used(0);
  for (const Op& op : ops) call.ops.push_back(Place(op, *communicator, used));
  plan.arenas[lane].size = std::max(plan.arenas[lane].size, used);
  plan.calls.push_back(std::move(call));
  return AddNode(rank, {.action = PlanNode::Action::kCall,
                        .lane = lane,
                        .call = static_cast<int32_t>(plan.calls.size()) - 1});
}

void TestJob::AddCollectives(const std::vector<Collective>& batch, int group, int32_t lane) {
  const auto size = static_cast<int>(groups_[group].size());
  for (int member = 0; member < size; ++member) {
    std::vector<Op> ops;
    for (const Collective& collective : batch) ops.push_back(collective.For(member, size));
    AddCall(groups_[group][member], ops, group, lane);
  }
}

LaunchOptions TestLaunch(const std::filesystem::path& scratch_directory) {
  return {.variables = {{"OMPI_MCA_mpi_yield_when_idle", "1"}},
          .scratch_directory = scratch_directory,
          .worker_command = {COMMREPLAY_TEST_WORKER}};
}

RunOptions TestRun(BackendChoice backend) {
  return {.backend = backend, .warmup = 0, .iterations = 1, .verify = true, .show_progress = false};
}

}  // namespace commreplay
