#include "replay/engine/verifier.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"

#include "trace_schema/model/mix_seed.h"

namespace commreplay {
namespace {

constexpr size_t kMostReported = 5;
// In place of a sender or a receiver that the data does not depend on.
constexpr int kAnyMember = -1;

enum class Side : uint8_t { kInput, kOutput };

// What one operation's buffers hold on this rank.
class OpData {
 public:
  // Gets a stretch of the side, by its offset, and the bytes that belong there.
  using Visitor = absl::FunctionRef<void(int64_t, std::span<const std::byte>)>;

  OpData(const RankPlan& plan, int32_t call, int32_t op, uint64_t seed)
      : op_(plan.calls[call].ops[op].op),
        size_(plan.communicators[plan.calls[call].communicator].size()),
        own_(plan.communicators[plan.calls[call].communicator].own_rank.value()),
        seed_(seed) {}

  // A reduce defines no output away from its root.
  Bytes DefinedOutput() const {
    const bool rooted = Info(op_.kind).direction == Direction::kToRoot;
    if (Info(op_.kind).output == Extent::kNothing) return Bytes(0);
    return rooted && own_ != op_.root_or_peer.value() ? Bytes(0) : op_.output_bytes();
  }

  // Goes through the bytes from `begin` to `end` of a side.
  void Visit(Side side, int64_t begin, int64_t end, Visitor visit) const {
    const bool input = side == Side::kInput;
    const bool shared = HoldsAllShares(input ? Info(op_.kind).input : Info(op_.kind).output);
    int64_t share_begin = 0;
    for (int member = 0; member < (shared ? size_ : 1) && share_begin < end; ++member) {
      Elements count = input ? op_.input : op_.output;
      if (shared) {
        count = input ? op_.InputShare(GroupRank(member), size_)
                      : op_.OutputShare(GroupRank(member), size_);
      }
      const int64_t share_end = share_begin + SizeOf(count, op_.type).value();
      const int64_t stop = std::min(end, share_end);
      if (int64_t at = std::max(begin, share_begin); at < stop && (input || IsDelivered(member))) {
        const int other = shared ? member : kAnyMember;
        const Pattern pattern = input ? InputFor(other, count) : OutputFrom(other, count);
        while (at < stop) {
          const int64_t phase = (at - share_begin) % std::ssize(pattern);
          const int64_t length = std::min(stop - at, std::ssize(pattern) - phase);
          visit(at, std::span(pattern).subspan(phase, length));
          at += length;
        }
      }
      share_begin = share_end;
    }
  }

 private:
  // Whether the call itself fills this member's part of the output; see Op::per_member.
  bool IsDelivered(int member) const {
    if (!op_.LeavesOutRootsShare() || own_ != op_.root_or_peer.value()) return true;
    return Info(op_.kind).gathers() && member != own_;
  }

  uint64_t Seed(int sender, int receiver) const {
    return MixSeed(MixSeed(seed_, sender), receiver);
  }

  Pattern InputFor(int receiver, Elements count) const {
    if (Info(op_.kind).reduces) {
      return ContributedPattern(Seed(kAnyMember, receiver), op_, size_, GroupRank(own_), count);
    }
    return MovedPattern(Seed(own_, receiver), op_.type, count);
  }

  Pattern OutputFrom(int sender, Elements count) const {
    const int receiver = HoldsAllShares(Info(op_.kind).input) ? own_ : kAnyMember;
    if (Info(op_.kind).reduces)
      return ReducedPattern(Seed(kAnyMember, receiver), op_, size_, count);
    if (sender == kAnyMember) sender = op_.root_or_peer.value();
    return MovedPattern(Seed(sender, receiver), op_.type, count);
  }

  const Op& op_;
  const int size_;
  const int own_;
  const uint64_t seed_;
};

std::string DescribeOp(const RankPlan& plan, int32_t call, int32_t op) {
  std::string text = DescribeCall(plan, call);
  const auto& ops = plan.calls[call].ops;
  if (ops.size() > 1) text += fmt::format(", operation {} ({})", op, Describe(ops[op].op));
  return text;
}

}  // namespace

Verifier::Verifier(const RankPlan& plan, CallBoard& board) : plan_(plan), board_(board) {
  // Both ends count the operations of a sequence alike: a communicator's collectives, or the
  // messages with one sender, receiver and tag. This rank's sends to itself count apart from their
  // receives.
  absl::flat_hash_map<std::tuple<uint64_t, bool>, int64_t> seen;
  for (const PlannedCall& call : plan.calls) {
    const PlannedCommunicator& communicator = plan.communicators[call.communicator];
    auto& states = ops_.emplace_back();
    for (const PlannedOp& planned : call.ops) {
      const Op& op = planned.op;
      const bool receives = op.kind == Kind::kRecv;
      uint64_t sequence = MixSeed(0, communicator.id);
      if (IsPointToPoint(op.kind)) {
        const GroupRank sender = receives ? op.root_or_peer : communicator.own_rank;
        const GroupRank receiver = receives ? communicator.own_rank : op.root_or_peer;
        sequence = MixSeed(MixSeed(MixSeed(~sequence, sender.value()), receiver.value()), op.tag);
      }
      states.push_back({.seed = MixSeed(sequence, seen[{sequence, receives}]++)});
    }
  }
}

void Verifier::Fill(int32_t call, int32_t op, Bytes offset, std::span<std::byte> data) {
  const int64_t begin = offset.value();
  OpData(plan_, call, op, ops_[call][op].seed)
      .Visit(Side::kInput, begin, begin + std::ssize(data),
             [&](int64_t at, std::span<const std::byte> bytes) {
               std::memcpy(&data[at - begin], bytes.data(), bytes.size());
             });
  board_.Beat();
}

void Verifier::Check(int32_t call, int32_t op, Bytes offset, std::span<const std::byte> data) {
  const OpData op_data(plan_, call, op, ops_[call][op].seed);
  const int64_t width = ElementSize(plan_.calls[call].ops[op].op.type).value();
  const int64_t begin = offset.value();
  const int64_t end = std::min(begin + std::ssize(data), op_data.DefinedOutput().value());
  op_data.Visit(Side::kOutput, begin, end, [&](int64_t at, std::span<const std::byte> expected) {
    const std::byte* actual = &data[at - begin];
    if (std::memcmp(actual, expected.data(), expected.size()) == 0) return;
    const int64_t first = std::mismatch(expected.begin(), expected.end(), actual).second - actual;
    const int64_t element = first - first % width;
    ReportWrong(call, op, Bytes(at + element), &expected[element], actual + element);
  });
  board_.Beat();
  const std::lock_guard lock(mutex_);
  ops_[call][op].checked += Bytes(std::ssize(data));
}

void Verifier::ReportWrong(int32_t call, int32_t op, Bytes offset, const std::byte* expected,
                           const std::byte* actual) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(ops_[call][op].wrong, true) || wrong_outputs_.size() == kMostReported) return;
  const DataType type = plan_.calls[call].ops[op].op.type;
  const int64_t width = ElementSize(type).value();
  const bool unwritten = std::count(actual, actual + width, kUnwrittenByte) == width;
  wrong_outputs_.push_back(
      fmt::format("{}: element {} should be {} but {}", DescribeOp(plan_, call, op), offset / width,
                  FormatElement(type, expected),
                  unwritten ? "was never written" : "is " + FormatElement(type, actual)));
}

std::vector<std::string> Verifier::WrongOutputs() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> wrong = wrong_outputs_;
  for (int32_t call = 0; call < ops_.size(); ++call) {
    if (!plan_.calls[call].checked) continue;
    for (int32_t op = 0; op < ops_[call].size() && wrong.size() < kMostReported; ++op) {
      const OpState& state = ops_[call][op];
      if (state.checked < OpData(plan_, call, op, state.seed).DefinedOutput()) {
        wrong.push_back(DescribeOp(plan_, call, op) + ": its output was not checked in full");
      }
    }
  }
  return wrong;
}

}  // namespace commreplay
