#include "trace_schema/link/check/checks.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "trace_schema/link/match/trim.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

absl::Status Disagreement(const Workload& workload, std::string_view subject, CallRef a,
                          const std::string& a_does, CallRef b, const std::string& b_does) {
  const RankTrace& trace = workload.ranks[a.rank];
  return InputError(
      "the ranks disagree on the {} of a call on {}, {}: {} {}, but {} {}. {}", subject,
      Describe(workload.GroupOf(trace, CallAt(workload, a))), DescribePlace(trace, a.call),
      Describe(trace), a_does, Describe(workload.ranks[b.rank]), b_does,
      BlameDifferentSteps(workload, a.rank, b.rank)
          .value_or("If the files are from one run, that is a bug in the job, which can hang it or "
                    "corrupt its data"));
}

bool SharesAgree(const Op& a, const Op& b) {
  const KindInfo& info = Info(a.kind);
  const auto uneven = [&](const Op& op) {
    return !op.splits       ? std::span<const Elements>()
           : info.gathers() ? op.splits->output
                            : op.splits->input;
  };
  // CheckMatrix compares these.
  if (info.input == Extent::kAllShares && info.output == Extent::kAllShares) return true;
  if (info.input == Extent::kAllSharesOnRoot) return a.output == b.output;
  if (info.input != Extent::kAllShares && info.output != Extent::kAllShares) {
    return a.input == b.input;
  }
  return (info.gathers() ? a.output == b.output : a.input == b.input) &&
         std::ranges::equal(uneven(a), uneven(b));
}

absl::Status CheckOp(const Workload& workload, OpRef first, OpRef other) {
  const Op& a = OpAt(workload, first);
  const Op& b = OpAt(workload, other);
  const auto disagree = [&](std::string_view subject, auto detail) {
    return Disagreement(workload, subject, first.call, "has " + Describe(a) + detail(a), other.call,
                        "has " + Describe(b) + detail(b));
  };
  const auto nothing = [](const Op&) { return std::string(); };
  if (a.kind != b.kind) return disagree("kind", nothing);
  if (a.kind == Kind::kBarrier) return absl::OkStatus();
  if (a.type != b.type) return disagree("dtype", nothing);
  if (a.root_or_peer != b.root_or_peer) {
    const Group& group =
        workload.GroupOf(workload.ranks[first.call.rank], CallAt(workload, first.call));
    return disagree("root", [&](const Op& op) {
      return fmt::format(" with root {}", group.members[op.root_or_peer.value()]);
    });
  }
  if (!SharesAgree(a, b)) return disagree("size", nothing);
  if (Info(a.kind).reduces && a.reduce_op != b.reduce_op) {
    return disagree("reduce op",
                    [](const Op& op) { return fmt::format(" by {}", Name(op.reduce_op)); });
  }
  return absl::OkStatus();
}

absl::Status CheckMatrix(const Workload& workload, std::span<const CallRef> members, int32_t op) {
  const auto op_of = [&](CallRef ref) -> const Op& { return OpAt(workload, {ref, op}); };
  const auto own_rank = [&](CallRef ref) {
    return workload.ranks[ref.rank].MembershipOf(CallAt(workload, ref)).own_rank;
  };
  const RankTrace& first = workload.ranks[members.front().rank];
  const int size = workload.GroupOf(first, CallAt(workload, members.front())).size();
  const auto check = [&](CallRef from, CallRef to) {
    const Elements sent = op_of(from).InputShare(own_rank(to), size);
    const Elements expected = op_of(to).OutputShare(own_rank(from), size);
    if (sent == expected) return absl::OkStatus();
    return Disagreement(
        workload, "all_to_all splits", from,
        fmt::format("sends {} elements to rank {}", sent, workload.ranks[to.rank].rank), to,
        fmt::format("expects {} from rank {}", expected, workload.ranks[from.rank].rank));
  };
  // Members that send alike are compared through the first of them, and so are those that receive
  // alike. That covers every pair, and saves the square.
  for (const bool sends : {true, false}) {
    absl::flat_hash_set<std::pair<const Splits*, int64_t>> seen;
    for (const CallRef own : members) {
      const Op& each = op_of(own);
      const bool is_even =
          !each.splits || (sends ? each.splits->input : each.splits->output).empty();
      if (!seen.emplace(is_even ? nullptr : each.splits.get(),
                        (sends ? each.input : each.output).value())
               .second) {
        continue;
      }
      for (const CallRef other : members) {
        CR_RETURN_IF_ERROR(sends ? check(own, other) : check(other, own));
      }
    }
    if (seen.size() == members.size()) break;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckCollective(const Workload& workload, std::span<const CallRef> members) {
  const Ops& ops = CallAt(workload, members.front()).ops;
  for (const CallRef other : members.subspan(1)) {
    const Ops& other_ops = CallAt(workload, other).ops;
    if (other_ops.size() != ops.size()) {
      return Disagreement(workload, "number of operations", members.front(), "has " + Describe(ops),
                          other, "has " + Describe(other_ops));
    }
    for (int32_t op = 0; op < std::ssize(ops); ++op) {
      CR_RETURN_IF_ERROR(CheckOp(workload, {members.front(), op}, {other, op}));
    }
  }
  for (int32_t op = 0; op < std::ssize(ops); ++op) {
    if (ops[op].kind == Kind::kAllToAll) CR_RETURN_IF_ERROR(CheckMatrix(workload, members, op));
  }
  return absl::OkStatus();
}

absl::Status CheckMessage(const Workload& workload, OpRef send, OpRef receive) {
  const Op& sent = OpAt(workload, send);
  const Op& received = OpAt(workload, receive);
  if (sent.type == received.type && sent.input == received.output) return absl::OkStatus();
  return Disagreement(workload, sent.type == received.type ? "size" : "dtype", send.call,
                      "has a " + Describe(sent), receive.call, "has a " + Describe(received));
}

}  // namespace commreplay
