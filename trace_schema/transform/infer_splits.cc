
#include <algorithm>
#include <utility>

#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/folding.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/shares.h"
#include "trace_schema/model/status.h"
#include "trace_schema/transform/rank_copies.h"

namespace commreplay {
namespace {

// Shares may differ by one element and still be an even split of a total that does not divide.
bool IsNearlyEven(const Op& op, int group_size) {
  Shares shares;
  for (GroupRank member(0); member < GroupRank(group_size); member += GroupRank(1)) {
    shares.push_back(op.InputShare(member, group_size));
    shares.push_back(op.OutputShare(member, group_size));
  }
  const auto [least, most] = std::ranges::minmax(shares);
  return most - least <= Elements(1);
}

bool IsEven(const Op& op) { return !op.splits && op.input == op.output; }

bool HasUnevenAllToAll(const RankTrace& trace) {
  return std::ranges::any_of(trace.calls(), [](const Call& call) {
    return std::ranges::any_of(
        call.ops, [](const Op& op) { return op.kind == Kind::kAllToAll && !IsEven(op); });
  });
}

absl::Status InferOp(const std::vector<OpRef>& members, const Workload& recorded,
                     CallEditor& editor) {
  const Workload& whole = editor.original();
  const auto size = static_cast<int>(members.size());
  const auto op_of = [&](int member) -> const Op& { return OpAt(whole, members[member]); };
  const auto is_even = [&](OpRef ref) { return IsEven(OpAt(whole, ref)); };
  if (std::ranges::all_of(members, is_even)) return absl::OkStatus();
  std::vector<bool> is_known;
  std::vector<GlobalRank> absent;
  for (const OpRef member : members) {
    const GlobalRank rank = whole.ranks[member.call.rank].rank;
    is_known.push_back(recorded.IndexOf(rank) != kNoIndex);
    if (!is_known.back()) absent.push_back(rank);
  }
  if (absent.empty()) return absl::OkStatus();
  const CallRef first = members.front().call;
  const bool is_whole = size == whole.GroupOf(whole.ranks[first.rank], CallAt(whole, first)).size();
  const auto is_nearly_even = [&](OpRef ref) { return IsNearlyEven(OpAt(whole, ref), size); };
  if (!is_whole || (absent.size() > 1 && !std::ranges::all_of(members, is_nearly_even))) {
    return MustRecord(
        recorded, absent,
        "its all-to-alls are uneven, and nothing shows what the absent ranks send each "
        "other (--even-splits takes the mean instead)");
  }
  const Elements mean = op_of(0).input / size;
  const auto sent = [&](int from, int to) {
    return is_known[from] ? op_of(from).InputShare(GroupRank(to), size)
           : is_known[to] ? op_of(to).OutputShare(GroupRank(from), size)
                          : mean;
  };
  for (int own = 0; own < size; ++own) {
    if (is_known[own]) continue;
    Shares input;
    Shares output;
    for (int other = 0; other < size; ++other) {
      input.push_back(sent(own, other));
      output.push_back(sent(other, own));
    }
    const OpRef ref = members[own];
    SetAllToAllShares(editor.Edit(ref.call.rank, ref.call.call).ops[ref.op], std::move(input),
                      std::move(output));
  }
  return absl::OkStatus();
}

// The members' parts in one operation; none unless it is an all_to_all on all of them.
std::vector<OpRef> AllToAllAt(const Workload& workload, const std::vector<MemberCalls>& members,
                              size_t position, int32_t op) {
  std::vector<OpRef> refs;
  for (const MemberCalls& member : members) {
    if (position >= member.calls.size()) return {};
    const CallRef call{member.rank, member.calls[position]};
    const Ops& ops = CallAt(workload, call).ops;
    if (op >= std::ssize(ops) || ops[op].kind != Kind::kAllToAll) return {};
    refs.push_back({call, op});
  }
  return refs;
}

}  // namespace

absl::StatusOr<Workload> InferAllToAllSplits(Workload whole, const Workload& recorded) {
  if (std::ranges::none_of(recorded.ranks, HasUnevenAllToAll)) return whole;
  CR_RETURN_IF_ERROR(CheckHeldCalls(whole));
  CallEditor editor(std::move(whole));
  for (const std::vector<MemberCalls>& members : ListCollectives(editor.original())) {
    for (size_t position = 0; !members.empty() && position < members.front().calls.size();
         ++position) {
      for (int32_t op = 0;; ++op) {
        const std::vector<OpRef> refs = AllToAllAt(editor.original(), members, position, op);
        if (refs.empty()) break;
        CR_RETURN_IF_ERROR(InferOp(refs, recorded, editor));
      }
    }
  }
  return std::move(editor).Finish();
}

}  // namespace commreplay
