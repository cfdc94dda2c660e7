#include "trace_schema/link/link.h"

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

absl::Status CompletePartner(Op& op, int group_size, GroupRank own_rank, Notes& notes) {
  const KindInfo& info = Info(op.kind);
  if (!info.has_partner()) op.root_or_peer = GroupRank(0);
  if (op.root_or_peer != kUnknownPartner) {
    if (op.root_or_peer >= GroupRank(0) && op.root_or_peer < GroupRank(group_size)) {
      return absl::OkStatus();
    }
    return InputError("its {} is {}, but the group has {} members", info.rooted() ? "root" : "peer",
                      op.root_or_peer, group_size);
  }
  if (info.rooted()) {
    op.root_or_peer = GroupRank(0);
    AddNote(notes, NoteCode::kRootAssumed,
            fmt::format("The trace has no roots, so the group's first rank is taken as the root of "
                        "each {}.",
                        Name(op.kind)));
  } else if (group_size == 2) {
    op.root_or_peer = GroupRank(1) - own_rank;
  }
  return absl::OkStatus();
}

absl::Status CheckSplitCount(const std::vector<Elements>& splits, int group_size) {
  if (splits.empty() || std::ssize(splits) == group_size) return absl::OkStatus();
  return InputError("it has {} splits, but the group has {} members", splits.size(), group_size);
}

// For kinds with one share on one side and all shares on the other.
absl::Status CompleteShares(Elements& share, Elements& all, const std::vector<Elements>* splits,
                            int group_size, GroupRank own_rank) {
  if (splits != nullptr && !splits->empty()) {
    if (share == (*splits)[own_rank.value()]) return absl::OkStatus();
    return InputError("its own share is {} elements, but its splits give it {}", share,
                      (*splits)[own_rank.value()]);
  }
  if (all == Elements(0)) all = share * group_size;
  if (share == Elements(0)) share = all / group_size;
  if (share * group_size == all) return absl::OkStatus();
  return InputError("{} elements are not {} shares of {}", all, group_size, share);
}

absl::Status CompleteAllToAll(Op& op, int group_size) {
  const bool even_input = !op.splits || op.splits->input.empty();
  const bool even_output = !op.splits || op.splits->output.empty();
  if (even_input && even_output && op.output == Elements(0)) op.output = op.input;
  for (const auto& [is_even, total] : {std::pair(even_input, op.input), {even_output, op.output}}) {
    if (is_even && total.value() % group_size != 0) {
      return InputError("it has no splits, and {} elements do not divide among {} members", total,
                        group_size);
    }
  }
  return absl::OkStatus();
}

absl::Status CompleteSides(Op& op, int group_size, GroupRank own_rank) {
  const bool is_root = op.root_or_peer == own_rank;
  const Splits* splits = op.splits.get();
  const KindInfo& info = Info(op.kind);
  if (info.output == Extent::kAllSharesOnRoot) {
    op.output = is_root ? op.input * group_size : Elements(0);
  } else if (info.input == Extent::kAllSharesOnRoot) {
    if (op.output == Elements(0)) op.output = op.input / group_size;
    op.input = is_root ? op.output * group_size : Elements(0);
  } else if (info.gathers()) {
    return CompleteShares(op.input, op.output, splits ? &splits->output : nullptr, group_size,
                          own_rank);
  } else if (info.scatters()) {
    return CompleteShares(op.output, op.input, splits ? &splits->input : nullptr, group_size,
                          own_rank);
  } else if (info.input == Extent::kAllShares) {
    return CompleteAllToAll(op, group_size);
  } else if (info.input == Extent::kShare && info.output == Extent::kShare) {
    op.input = op.output = std::max(op.input, op.output);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CompleteOp(Op& op, int group_size, GroupRank own_rank, Notes& notes) {
  CR_RETURN_IF_ERROR(ValidateSizes(op));
  CR_RETURN_IF_ERROR(CompletePartner(op, group_size, own_rank, notes));
  if (op.splits) {
    CR_RETURN_IF_ERROR(CheckSplitCount(op.splits->input, group_size));
    CR_RETURN_IF_ERROR(CheckSplitCount(op.splits->output, group_size));
  }
  CR_RETURN_IF_ERROR(CompleteSides(op, group_size, own_rank));
  return ValidateSizes(op);
}

}  // namespace commreplay
