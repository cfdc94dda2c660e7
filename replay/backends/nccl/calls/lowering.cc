#include "replay/backends/nccl/calls/lowering.h"

#include <algorithm>
#include <set>
#include <utility>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// Earlier releases take an empty message for a synchronisation, so PyTorch gives them none.
constexpr NcclRelease kFirstWithEmptyMessages{2, 14, 0};

bool IsEven(const Op& op, int group_size) {
  const Elements share = std::max(op.input, op.output) / group_size;
  const auto all_equal = [&](const std::vector<Elements>& shares) {
    return std::ranges::all_of(shares, [&](Elements each) { return each == share; });
  };
  if (op.kind == Kind::kAllToAll && op.input != op.output) return false;
  return op.splits == nullptr || (all_equal(op.splits->input) && all_equal(op.splits->output));
}

// Turns one planned operation into NCCL functions.
class OpLowering {
 public:
  OpLowering(const PlannedOp& planned, const PlannedCommunicator& communicator,
             const CallSetting& setting, std::vector<NcclOp>& lowered, Notes& notes)
      : op_(planned.op),
        setting_(setting),
        size_(communicator.size()),
        own_rank_(communicator.own_rank),
        skips_empty_shards_(communicator.skips_empty_shards),
        input_(setting.arena + planned.input_offset),
        output_(setting.arena + planned.output_offset),
        substitution_(ChooseSubstitution(op_, setting.abilities)),
        lowered_(lowered),
        notes_(notes) {}

  void Run() {
    if (op_.kind != Kind::kBarrier) NoteSubstitution(op_, setting_.abilities, notes_);
    switch (op_.kind) {
      case Kind::kAllGather:
        return IsOneFunction() ? Native(op_.input) : BroadcastShares();
      case Kind::kReduceScatter:
        return IsOneFunction() ? Native(op_.output) : ReduceShares();
      case Kind::kAllToAll:
        return AllToAll();
      case Kind::kGather:
        return Gather();
      case Kind::kScatter:
        return Scatter();
      case Kind::kAllReduce:
      case Kind::kBroadcast:
      case Kind::kReduce:
      case Kind::kSend:
      case Kind::kRecv:
        return Native(std::max(op_.input, op_.output));
      case Kind::kBarrier:
        return lowered_.push_back({.kind = Kind::kAllReduce,
                                   .type = DataType::kFloat32,
                                   .count = Elements(1),
                                   .input = setting_.barrier_buffer,
                                   .output = setting_.barrier_buffer});
    }
  }

 private:
  void Add(Kind kind, GroupRank partner, Elements count, GpuAddress input, GpuAddress output) {
    const int64_t parts = ElementSize(op_.type).value() / ElementSize(substitution_.type).value();
    lowered_.push_back(
        {kind, substitution_.type, substitution_.reduce_op, partner, count * parts, input, output});
  }

  void Native(Elements count) {
    const bool has_partner = Info(op_.kind).has_partner();
    Add(op_.kind, has_partner ? op_.root_or_peer : GroupRank(0), count, input_, output_);
  }

  bool IsOneFunction() const { return !op_.per_member && IsEven(op_, size_); }

  // An empty message still takes a channel and a handshake. Both ends know when a share is empty,
  // so they agree on leaving it out.
  void Transfer(Kind kind, GroupRank peer, Elements count, GpuAddress buffer) {
    if (op_.LeavesOutRootsShare() && peer == own_rank_) return;
    const bool skips_empty = (skips_empty_shards_ && op_.kind == Kind::kAllToAll) ||
                             setting_.abilities.nccl.release < kFirstWithEmptyMessages;
    if (count > Elements(0) || !skips_empty) Add(kind, peer, count, buffer, buffer);
  }

  // Calls `visit(member, count, address)` for each share of a side.
  template <typename Visit>
  void ForEachShare(Elements (Op::*share_of)(GroupRank, int) const, GpuAddress address,
                    Visit visit) {
    for (GroupRank member(0); member < GroupRank(size_); member += GroupRank(1)) {
      const Elements count = (op_.*share_of)(member, size_);
      visit(member, count, address);
      address = address + SizeOf(count, op_.type);
    }
  }

  // NCCL has no uneven all-gather or reduce-scatter; PyTorch issues them like this too.
  void BroadcastShares() {
    ForEachShare(&Op::OutputShare, output_, [&](GroupRank root, Elements count, GpuAddress share) {
      Add(Kind::kBroadcast, root, count, root == own_rank_ ? input_ : share, share);
    });
    NoteShares("broadcasts");
  }

  void ReduceShares() {
    ForEachShare(&Op::InputShare, input_, [&](GroupRank root, Elements count, GpuAddress share) {
      Add(Kind::kReduce, root, count, share, root == own_rank_ ? output_ : share);
    });
    NoteShares("reduces");
  }

  void NoteShares(std::string_view parts) {
    AddNote(notes_, NoteCode::kCallLowered,
            fmt::format("{} {} runs as a group of {}, as in PyTorch", Name(op_.kind),
                        IsEven(op_, size_) ? "of a list" : "with uneven shares", parts));
  }

  void SendShares() {
    ForEachShare(&Op::InputShare, input_, [&](GroupRank peer, Elements count, GpuAddress share) {
      Transfer(Kind::kSend, peer, count, share);
    });
  }

  void ReceiveShares() {
    ForEachShare(&Op::OutputShare, output_, [&](GroupRank peer, Elements count, GpuAddress share) {
      Transfer(Kind::kRecv, peer, count, share);
    });
  }

  bool LibraryHasKind() {
    const NcclFeatures& nccl = setting_.abilities.nccl;
    if (nccl.all_to_all) return true;
    AddNote(
        notes_, NoteCode::kCallLowered,
        fmt::format("{} runs as a group of sends and receives, because {} {} has no function for "
                    "it (that came with {})",
                    Name(op_.kind), nccl.name, nccl.release.Text(), nccl_since::kAllToAll.Text()));
    return false;
  }

  void AllToAll() {
    // Sends and receives are the only form that an uneven all-to-all has in any release.
    if (!setting_.uneven_communicator && LibraryHasKind()) return Native(op_.input / size_);
    GpuAddress input = input_;
    ForEachShare(&Op::OutputShare, output_, [&](GroupRank peer, Elements count, GpuAddress share) {
      const Elements sent = op_.InputShare(peer, size_);
      Transfer(Kind::kSend, peer, sent, input);
      Transfer(Kind::kRecv, peer, count, share);
      input = input + SizeOf(sent, op_.type);
    });
  }

  void Gather() {
    if (!op_.per_member && LibraryHasKind()) return Native(op_.input);
    Transfer(Kind::kSend, op_.root_or_peer, op_.input, input_);
    if (own_rank_ == op_.root_or_peer) ReceiveShares();
  }

  void Scatter() {
    if (!op_.per_member && LibraryHasKind()) return Native(op_.output);
    if (own_rank_ == op_.root_or_peer) SendShares();
    Transfer(Kind::kRecv, op_.root_or_peer, op_.output, output_);
  }

  const Op& op_;
  const CallSetting& setting_;
  const int size_;
  const GroupRank own_rank_;
  const bool skips_empty_shards_;
  const GpuAddress input_;
  const GpuAddress output_;
  const Substitution substitution_;
  std::vector<NcclOp>& lowered_;
  Notes& notes_;
};

absl::Status CheckTransfers(Kind kind, const std::vector<NcclOp>& ops, const NcclFeatures& nccl) {
  std::set<std::pair<Kind, GroupRank>> seen;
  for (const NcclOp& op : ops) {
    if (!IsPointToPoint(op.kind)) continue;
    if (!nccl.send_recv) return nccl.TooOldFor(Name(kind), nccl_since::kSendRecv);
    if (!nccl.repeated_peer && !seen.emplace(op.kind, op.root_or_peer).second) {
      return nccl.TooOldFor("a group with several transfers to one peer",
                            nccl_since::kRepeatedPeer);
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::set<int32_t> UnevenCommunicators(const RankPlan& plan) {
  std::set<int32_t> ids;
  for (const PlannedCall& call : plan.calls) {
    const PlannedCommunicator& communicator = plan.communicators[call.communicator];
    for (const PlannedOp& planned : call.ops) {
      if (planned.op.kind == Kind::kAllToAll && !IsEven(planned.op, communicator.size()))
        ids.insert(communicator.id);
    }
  }
  return ids;
}

absl::StatusOr<std::vector<NcclOp>> LowerCall(const PlannedCall& call,
                                              const PlannedCommunicator& communicator,
                                              const CallSetting& setting, Notes& notes) {
  std::vector<NcclOp> lowered;
  for (const PlannedOp& planned : call.ops) {
    OpLowering(planned, communicator, setting, lowered, notes).Run();
  }
  CR_RETURN_IF_ERROR(CheckTransfers(call.ops.front().op.kind, lowered, setting.abilities.nccl));
  return lowered;
}

}  // namespace commreplay
