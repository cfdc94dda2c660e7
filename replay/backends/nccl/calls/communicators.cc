#include "replay/backends/nccl/calls/communicators.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <tuple>

#include "replay/backends/nccl/calls/agreement.h"
#include "replay/backends/nccl/calls/fabrics.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// NCCL connects lazily: to a peer at the first transfer in each direction, and for a collective at
// the first use of the algorithm that its size selects. That call blocks the host until the others
// make theirs, which could deadlock a pass and would distort it. So each communicator rehearses
// these in an order that all its members share.
class Rehearsal {
 public:
  void Cover(const std::vector<NcclOp>& call, const PlannedCommunicator& communicator) {
    std::vector<NcclOp> collectives;
    std::vector<Shape> shapes;
    for (const NcclOp& op : call) {
      if (IsPointToPoint(op.kind)) {
        links_.emplace(op.root_or_peer, op.kind);
      } else if (op.kind == Kind::kAllToAll || op.kind == Kind::kGather ||
                 op.kind == Kind::kScatter) {
        CoverTransfersInside(op, communicator);
      } else {
        collectives.push_back(op);
        shapes.emplace_back(op.kind, op.type, op.reduce_op, op.root_or_peer, op.count);
      }
    }
    if (!shapes.empty() && seen_.insert(shapes).second) groups_.push_back(std::move(collectives));
  }

  Bytes ScratchSize() const { return kSlot * static_cast<int64_t>(links_.size()); }

  // The groups to issue: a byte over each link, and each distinct group of collectives.
  std::vector<std::vector<NcclOp>> Groups(GpuAddress scratch) && {
    std::vector<NcclOp> transfers;
    for (const auto& [peer, kind] : links_) {
      transfers.push_back({.kind = kind,
                           .root_or_peer = peer,
                           .count = Elements(1),
                           .input = scratch,
                           .output = scratch});
      scratch = scratch + kSlot;
    }
    groups_.push_back(std::move(transfers));
    return std::move(groups_);
  }

 private:
  using Shape = std::tuple<Kind, DataType, ReduceOp, GroupRank, Elements>;
  static constexpr Bytes kSlot{16};

  // NCCL expands these into sends and receives.
  void CoverTransfersInside(const NcclOp& op, const PlannedCommunicator& communicator) {
    const auto flows = [&](GroupRank from, GroupRank to) {
      return op.kind == Kind::kAllToAll ||
             op.root_or_peer == (op.kind == Kind::kGather ? to : from);
    };
    for (GroupRank peer(0); peer < GroupRank(communicator.size()); peer += GroupRank(1)) {
      if (peer == communicator.own_rank) continue;
      if (flows(communicator.own_rank, peer)) links_.emplace(peer, Kind::kSend);
      if (flows(peer, communicator.own_rank)) links_.emplace(peer, Kind::kRecv);
    }
  }

  std::set<std::pair<GroupRank, Kind>> links_;
  std::set<std::vector<Shape>> seen_;
  std::vector<std::vector<NcclOp>> groups_;
};

struct Member {
  // Index into RankPlan::communicators.
  int32_t index = 0;
  PlannedCommunicator planned;
  std::string id;
  std::vector<std::vector<NcclOp>> rehearsal;

  GlobalRank leader() const { return planned.members.front(); }

  absl::Status Blame(const absl::Status& status) const {
    if (status.ok()) return status;
    return InContext(status, fmt::format("group {} ({})", Printable(planned.name),
                                         FormatRanks(planned.members)));
  }
};

}  // namespace

struct Communicators::State {
  State(std::shared_ptr<Gpu> shared_gpu, const NcclLibrary& library)
      : gpu(std::move(shared_gpu)), nccl(library) {}

  absl::Status Plan(const RankPlan& plan, std::span<const Fabric> fabrics,
                    const std::vector<std::vector<NcclOp>>& calls) {
    std::vector<Rehearsal> rehearsals(plan.communicators.size());
    for (size_t call = 0; call < calls.size(); ++call) {
      const int32_t index = plan.calls[call].communicator;
      rehearsals[index].Cover(calls[call], plan.communicators[index]);
    }
    Bytes scratch_size(0);
    for (const Rehearsal& each : rehearsals)
      scratch_size = std::max(scratch_size, each.ScratchSize());
    CR_ASSIGN_OR_RETURN(const GpuAddress scratch, gpu->Allocate(scratch_size));
    CR_ASSIGN_OR_RETURN(stream, gpu->CreateStream());
    CR_ASSIGN_OR_RETURN(drained, gpu->CreateEvent(EventUse::kOrdering));
    by_index.resize(plan.communicators.size());
    for (int32_t index = 0; index < std::ssize(plan.communicators); ++index) {
      const PlannedCommunicator& planned = plan.communicators[index];
      if (!IsAmong(planned.fabric, fabrics)) continue;
      Member& member = members.emplace_back(
          Member{index, planned, "", std::move(rehearsals[index]).Groups(scratch)});
      if (member.leader() != plan.rank) continue;
      CR_ASSIGN_OR_RETURN(member.id, nccl.NewCommunicatorId());
    }
    return absl::OkStatus();
  }

  // Leader and member list the communicators that they share in the same order.
  absl::Status ShareIds(Coordinator& coordinator) {
    std::vector<std::string> to_each(coordinator.world_size());
    for (const Member& member : members) {
      for (const GlobalRank rank : member.planned.members) to_each[rank.value()] += member.id;
    }
    CR_ASSIGN_OR_RETURN(std::vector<std::string> from_each, coordinator.Exchange(to_each));
    for (Member& member : members) {
      std::string& ids = from_each[member.leader().value()];
      member.id = ids.substr(0, NcclLibrary::kIdSize);
      ids.erase(0, NcclLibrary::kIdSize);
    }
    return absl::OkStatus();
  }

  absl::Status JoinAndRehearse(const Member& member) {
    CR_ASSIGN_OR_RETURN(const NcclComm comm,
                        nccl.Join(member.id, member.planned.size(), member.planned.own_rank));
    by_index[member.index] = comm;
    joined.push_back(comm);
    for (const std::vector<NcclOp>& group : member.rehearsal) {
      CR_RETURN_IF_ERROR(CheckWanted());
      CR_RETURN_IF_ERROR(nccl.Issue(group, comm, stream));
      // Connecting allocates, which may wait for the GPU, so nothing is left running.
      CR_RETURN_IF_ERROR(RecordAndAwait(*gpu, drained, stream, [&] {
        CR_RETURN_IF_ERROR(CheckWanted());
        return nccl.AsyncError(comm);
      }));
    }
    return absl::OkStatus();
  }

  absl::Status JoinAll() {
    CR_RETURN_IF_ERROR(gpu->UseOnThisThread());
    for (const Member& member : members) CR_RETURN_IF_ERROR(member.Blame(JoinAndRehearse(member)));
    return absl::OkStatus();
  }

  absl::Status CheckWanted() const {
    return given_up ? RunError("another rank failed") : absl::OkStatus();
  }

  const std::shared_ptr<Gpu> gpu;
  const NcclLibrary nccl;
  GpuStream stream{};
  GpuEvent drained{};
  std::vector<Member> members;
  // In the order of `members`.
  std::vector<NcclComm> joined;
  std::vector<NcclComm> by_index;
  std::atomic<bool> given_up = false;
};

Communicators::Communicators(std::shared_ptr<Gpu> gpu, const NcclLibrary& nccl)
    : state_(std::make_shared<State>(std::move(gpu), nccl)) {}

Communicators::~Communicators() {
  if (state_ != nullptr) state_->nccl.Destroy(state_->joined);
}

absl::Status Communicators::Connect(const RankPlan& plan, std::span<const Fabric> fabrics,
                                    const std::vector<std::vector<NcclOp>>& calls,
                                    Coordinator& coordinator) {
  constexpr std::chrono::milliseconds kPollInterval(50);
  CR_RETURN_IF_ERROR(PoolOutcomes(coordinator, state_->Plan(plan, fabrics, calls)).status());
  CR_RETURN_IF_ERROR(state_->ShareIds(coordinator));

  // NCCL waits without limit for a member that has failed, and cannot be interrupted. So it runs
  // on another thread, and this one keeps in touch with the other ranks.
  std::packaged_task<absl::Status()> task([state = state_] { return state->JoinAll(); });
  const std::shared_future<absl::Status> outcome = task.get_future();
  std::thread connecting(std::move(task));
  const auto poll = [&]() -> std::optional<absl::Status> {
    if (outcome.wait_for(kPollInterval) != std::future_status::ready) return std::nullopt;
    return outcome.get();
  };
  absl::StatusOr<bool> all_done = false;
  while (all_done.ok() && !*all_done) all_done = PoolOutcomes(coordinator, poll());

  state_->given_up = !all_done.ok();
  if (poll().has_value()) {
    connecting.join();
  } else {
    connecting.detach();
    state_->gpu->Abandon();
    state_ = nullptr;
  }
  return all_done.status();
}

NcclComm Communicators::operator[](int32_t index) const { return state_->by_index[index]; }

absl::Status Communicators::AsyncError() const {
  for (size_t i = 0; i < state_->joined.size(); ++i) {
    CR_RETURN_IF_ERROR(state_->members[i].Blame(state_->nccl.AsyncError(state_->joined[i])));
  }
  return absl::OkStatus();
}

void Communicators::Abort() {
  if (state_ == nullptr) return;
  state_->nccl.Abort(state_->joined);
  state_->joined.clear();
}

}  // namespace commreplay
