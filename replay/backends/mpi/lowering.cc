#include "replay/backends/mpi/lowering.h"

#include <algorithm>
#include <array>
#include <utility>

#include "replay/backends/mpi/reductions.h"
#include "trace_schema/transform/op_shares.h"

namespace commreplay::mpi {
namespace {

// The types that MPI lacks travel as unsigned integers of their width.
MPI_Datatype MpiType(DataType type) {
  switch (type) {
    case DataType::kInt8:
      return MPI_INT8_T;
    case DataType::kInt16:
      return MPI_INT16_T;
    case DataType::kInt32:
      return MPI_INT32_T;
    case DataType::kUint32:
      return MPI_UINT32_T;
    case DataType::kInt64:
      return MPI_INT64_T;
    case DataType::kUint64:
      return MPI_UINT64_T;
    case DataType::kFloat32:
      return MPI_FLOAT;
    case DataType::kFloat64:
      return MPI_DOUBLE;
    default:
      return ElementSize(type) == Bytes(2) ? MPI_UINT16_T : MPI_UINT8_T;
  }
}

// MPI passes a user's function no context, so each (type, op) needs a function of its own.
constexpr int kReduceOpCount = static_cast<int>(ReduceOp::kAverage) + 1;
constexpr int kUserOpSlots = kDataTypeCount * kReduceOpCount;

struct UserOp {
  Combiner combiner = nullptr;
  MPI_Op handle = nullptr;
};
// They last until MPI_Finalize.
std::array<UserOp, kUserOpSlots> user_ops;

template <int kSlot>
void ApplyUserOp(void* input, void* accumulated, int* count, MPI_Datatype* /*type*/) {
  user_ops[kSlot].combiner(static_cast<std::byte*>(input), static_cast<std::byte*>(accumulated),
                           *count);
}

template <int... kSlots>
constexpr auto UserFunctions(std::integer_sequence<int, kSlots...> /*slots*/) {
  return std::array<MPI_User_function*, sizeof...(kSlots)>{ApplyUserOp<kSlots>...};
}

MPI_Op MpiOp(DataType type, ReduceOp op) {
  if (const Combiner combiner = CombinerFor(type, op)) {
    static constexpr auto kFunctions =
        UserFunctions(std::make_integer_sequence<int, kUserOpSlots>());
    const int slot = static_cast<int>(type) * kReduceOpCount + static_cast<int>(op);
    if (user_ops[slot].combiner == nullptr) {
      user_ops[slot] = {combiner, MPI_OP_NULL};
      // If this fails the handle stays null, which the first call reports.
      MPI_Op_create(kFunctions[slot], /*commute=*/1, &user_ops[slot].handle);
    }
    return user_ops[slot].handle;
  }
  switch (op) {
    case ReduceOp::kProduct:
      return MPI_PROD;
    case ReduceOp::kMax:
      return MPI_MAX;
    case ReduceOp::kMin:
      return MPI_MIN;
    case ReduceOp::kSum:
    case ReduceOp::kAverage:
      break;
  }
  // As in PyTorch, a sum of booleans is their "or".
  return type == DataType::kBool ? MPI_MAX : MPI_SUM;
}

// A run of elements, placed by its distance from the start of the arena.
struct Range {
  Bytes offset;
  Elements count;
};

// What one side of an operation exchanges with each member.
class Side {
 public:
  static Side Input(const PlannedOp& planned, int group_size) {
    const Op& op = planned.op;
    Side side({planned.input_offset, op.input});
    if (HoldsAllShares(Info(op.kind).input)) side.Share(op, &Op::InputShare, group_size);
    return side;
  }
  static Side Output(const PlannedOp& planned, int group_size) {
    const Op& op = planned.op;
    Side side({planned.output_offset, op.output});
    if (HoldsAllShares(Info(op.kind).output)) side.Share(op, &Op::OutputShare, group_size);
    return side;
  }

  Range whole() const { return whole_; }
  Range For(int member) const { return shares_.empty() ? whole_ : shares_[member]; }

  bool IsUneven() const {
    return std::ranges::any_of(shares_, [&](Range r) { return r.count != shares_[0].count; });
  }

  void ListShares(std::vector<int>& counts, std::vector<int>& offsets) const {
    int offset = 0;
    for (const Range& share : shares_) {
      counts.push_back(static_cast<int>(share.count.value()));
      offsets.push_back(std::exchange(offset, offset + counts.back()));
    }
  }

 private:
  explicit Side(Range whole) : whole_(whole) {}

  void Share(const Op& op, Elements (Op::*share_of)(GroupRank, int) const, int group_size) {
    Bytes offset = whole_.offset;
    for (int member = 0; member < group_size; ++member) {
      shares_.push_back({offset, (op.*share_of)(GroupRank(member), group_size)});
      offset += SizeOf(shares_.back().count, op.type);
    }
  }

  Range whole_;
  std::vector<Range> shares_;
};

class OpLowering {
 public:
  OpLowering(const PlannedOp& planned, const LoweringGroup& group)
      : op_(planned.op),
        group_(group),
        size_(group.planned->size()),
        own_(group.planned->own_rank.value()),
        partner_(op_.root_or_peer.value()),
        input_(Side::Input(planned, size_)),
        output_(Side::Output(planned, size_)) {}

  Form OwnForm() const {
    Form form = 0;
    // A member whose own two sides are even but unequal is part of an uneven all-to-all.
    if (input_.IsUneven() || output_.IsUneven() ||
        (op_.kind == Kind::kAllToAll && op_.input != op_.output)) {
      form |= kUnevenForm;
    }
    if (std::max(op_.input, op_.output) > group_.count_limit) form |= kLargeForm;
    return form | (IsInPlace() ? kInPlaceForm : kOutOfPlaceForm);
  }

  void AddTo(MpiCall& call, Form form, std::byte* arena) {
    call_ = &call;
    arena_ = arena;
    form_ = form;
    switch (op_.kind) {
      case Kind::kAllReduce:
        return AddAllReduce();
      case Kind::kReduceScatter:
        return AddReduceScatter();
      case Kind::kReduce:
        return AddReduce(input_.whole(), partner_);
      case Kind::kBroadcast:
        return AddBroadcast();
      case Kind::kSend:
        return AddMessage(Kind::kSend, input_.whole(), partner_, op_.tag, group_.comm);
      case Kind::kRecv:
        return AddMessage(Kind::kRecv, output_.whole(), partner_, op_.tag, group_.comm);
      case Kind::kBarrier:
        Add(Kind::kBarrier, nullptr, nullptr, Elements(0));
        return;
      case Kind::kAllGather:
      case Kind::kAllToAll:
      case Kind::kGather:
      case Kind::kScatter:
        return RunsInPieces(op_.kind, form) ? AddMovesInPieces() : AddMoves();
    }
  }

 private:
  // This member's own share is already where it belongs.
  bool IsInPlace() const {
    return op_.kind != Kind::kAllToAll && input_.For(own_).offset == output_.For(own_).offset;
  }

  std::byte* At(Range range) const { return arena_ + range.offset.value(); }

  Transfer& Add(Kind kind, void* send, void* receive, Elements count) {
    return call_->transfers.emplace_back(
        Transfer{.kind = kind,
                 .count = static_cast<int>(count.value()),
                 .root_or_peer = partner_,
                 .send = send,
                 .receive = receive,
                 .type = MpiType(op_.type),
                 .op = Info(kind).reduces ? MpiOp(op_.type, op_.reduce_op) : MPI_OP_NULL,
                 .comm = group_.comm});
  }

  // Calls `add(bytes before the piece, its count)`, at least once.
  template <typename AddPiece>
  void InPieces(Elements count, AddPiece add) const {
    Elements done(0);
    do {
      const Elements piece = std::min(count - done, group_.count_limit);
      add(SizeOf(done, op_.type).value(), piece);
      done += piece;
    } while (done < count);
  }

  void AddShares(Transfer& transfer) const {
    if (!(form_ & kUnevenForm)) return;
    transfer.uneven = std::make_unique<UnevenShares>();
    input_.ListShares(transfer.uneven->send_counts, transfer.uneven->send_offsets);
    output_.ListShares(transfer.uneven->receive_counts, transfer.uneven->receive_offsets);
  }

  // MPI wants all members in place or none. Returns whether they are, having made it so here.
  bool FollowInPlaceMembers() {
    if (!(form_ & kInPlaceForm)) return false;
    if (!IsInPlace()) {
      call_->before.push_back({At(input_.whole()), At(output_.For(own_)), op_.input, op_.type});
    }
    return true;
  }

  // Brings a reduction's result from `result` to the output, as an average if that is the op.
  void FinishReduction(const std::byte* result) {
    const bool averages = op_.reduce_op == ReduceOp::kAverage && op_.type != DataType::kBool;
    std::byte* output = At(output_.whole());
    if (averages || result != output) {
      call_->after.push_back({result, output, op_.output, op_.type, averages ? size_ : 1});
    }
  }

  void AddAllReduce() {
    const bool in_place = FollowInPlaceMembers();
    InPieces(op_.input, [&](int64_t at, Elements count) {
      Add(Kind::kAllReduce, in_place ? MPI_IN_PLACE : At(input_.whole()) + at,
          At(output_.whole()) + at, count);
    });
    FinishReduction(At(output_.whole()));
  }

  void AddReduce(Range input, int root) {
    const bool in_place = root == own_ && IsInPlace();
    InPieces(input.count, [&](int64_t at, Elements count) {
      Add(Kind::kReduce, in_place ? MPI_IN_PLACE : At(input) + at,
          root == own_ ? At(output_.whole()) + at : nullptr, count)
          .root_or_peer = root;
    });
    if (root == own_) FinishReduction(At(output_.whole()));
  }

  // The sum replaces the input, which no call reads again.
  void AddReduceScatterAsAllReduce() {
    InPieces(op_.input, [&](int64_t at, Elements count) {
      Add(Kind::kAllReduce, MPI_IN_PLACE, At(input_.whole()) + at, count);
    });
    FinishReduction(At(input_.For(own_)));
  }

  void AddReduceScatter() {
    if (RunsAsAllReduce(op_.kind, *group_.planned)) return AddReduceScatterAsAllReduce();
    if (RunsInPieces(op_.kind, form_)) {
      for (int member = 0; member < size_; ++member) AddReduce(input_.For(member), member);
      return;
    }
    // In place, MPI leaves the result at the start of the input, and NCCL in the member's share.
    const bool in_place = IsInPlace();
    std::byte* result = At(in_place ? input_.whole() : output_.whole());
    AddShares(Add(op_.kind, in_place ? MPI_IN_PLACE : At(input_.whole()), result, op_.output));
    FinishReduction(result);
  }

  void AddBroadcast() {
    const Range data = own_ == partner_ ? input_.whole() : output_.whole();
    InPieces(data.count, [&](int64_t at, Elements count) {
      Add(Kind::kBroadcast, nullptr, At(data) + at, count);
    });
    if (own_ == partner_ && !IsInPlace()) {
      call_->after.push_back({At(data), At(output_.whole()), op_.output, op_.type});
    }
  }

  void AddMessage(Kind kind, Range data, int peer, int tag, MPI_Comm comm) {
    InPieces(data.count, [&](int64_t at, Elements count) {
      Transfer& transfer = Add(kind, At(data) + at, At(data) + at, count);
      transfer.root_or_peer = peer;
      transfer.tag = tag;
      transfer.comm = comm;
    });
  }

  // All-gather, all-to-all, gather and scatter.
  void AddMoves() {
    void* send = At(input_.whole());
    void* receive = At(output_.whole());
    if (op_.kind == Kind::kAllGather) {
      if (FollowInPlaceMembers()) send = MPI_IN_PLACE;
    } else if (own_ == partner_ && IsInPlace()) {
      (op_.kind == Kind::kGather ? send : receive) = MPI_IN_PLACE;
    }
    const Elements count = op_.kind == Kind::kScatter ? op_.output : input_.For(own_).count;
    AddShares(Add(op_.kind, send, receive, count));
  }

  void AddMovesInPieces() {
    const auto flows = [&](int from, int to) {
      if (from == to && IsInPlace()) return false;
      if (op_.kind == Kind::kGather) return to == partner_;
      return op_.kind != Kind::kScatter || from == partner_;
    };
    // Each member starts with its neighbour, so that they do not all send to one at once.
    for (int distance = 0; distance < size_; ++distance) {
      const int from = (own_ + size_ - distance) % size_;
      const int to = (own_ + distance) % size_;
      if (flows(from, own_))
        AddMessage(Kind::kRecv, output_.For(from), from, 0, group_.pieces_comm);
      if (flows(own_, to)) AddMessage(Kind::kSend, input_.For(to), to, 0, group_.pieces_comm);
    }
  }

  const Op& op_;
  const LoweringGroup& group_;
  const int size_;
  const int own_;
  const int partner_;
  const Side input_;
  const Side output_;
  MpiCall* call_ = nullptr;
  std::byte* arena_ = nullptr;
  Form form_ = 0;
};

}  // namespace

Form OwnForm(const PlannedOp& planned, const LoweringGroup& group) {
  return OpLowering(planned, group).OwnForm();
}

bool RunsAsAllReduce(Kind kind, const PlannedCommunicator& communicator) {
  return kind == Kind::kReduceScatter && communicator.fabric == Fabric::kHost;
}

bool RunsInPieces(Kind kind, Form form) {
  const bool mixed = (form & kInPlaceForm) && (form & kOutOfPlaceForm);
  return (form & kLargeForm) || (kind == Kind::kReduceScatter && mixed);
}

void Lower(const PlannedOp& planned, Form form, const LoweringGroup& group, std::byte* arena,
           MpiCall& call) {
  OpLowering(planned, group).AddTo(call, form, arena);
}

}  // namespace commreplay::mpi
