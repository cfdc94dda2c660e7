#include "trace_schema/transform/op_shares.h"

#include <memory>
#include <utility>

#include "trace_schema/model/shares.h"

namespace commreplay {

bool HasShares(Kind kind) {
  return HoldsAllShares(Info(kind).input) || HoldsAllShares(Info(kind).output);
}

Op Reshaped(Op op, Seat from, Seat to, std::span<const GroupRank> models,
            absl::FunctionRef<Elements(Elements)> resize) {
  const KindInfo& info = Info(op.kind);
  if (!op.splits) {
    const Elements share = resize(info.input == Extent::kShare       ? op.input
                                  : info.input == Extent::kAllShares ? op.input / from.group_size
                                                                     : op.output);
    const auto side = [&](Extent extent) {
      const bool holds_all = extent == Extent::kAllShares ||
                             (extent == Extent::kAllSharesOnRoot && op.root_or_peer == to.own_rank);
      return holds_all ? share * to.group_size : extent == Extent::kShare ? share : Elements(0);
    };
    op.input = side(info.input);
    op.output = side(info.output);
    return op;
  }
  const auto shares = [&](Elements (Op::*share_of)(GroupRank, int) const) {
    Shares resized;
    for (int32_t member = 0; member < to.group_size; ++member) {
      const GroupRank model = models.empty() ? GroupRank(member) : models[member];
      resized.push_back(resize((op.*share_of)(model, from.group_size)));
    }
    return resized;
  };
  if (op.kind == Kind::kAllToAll) {
    SetAllToAllShares(op, shares(&Op::InputShare), shares(&Op::OutputShare));
    return op;
  }
  const bool gathers = op.kind == Kind::kAllGather;
  Splits splits;
  Shares& uneven = gathers ? splits.output : splits.input;
  uneven = shares(gathers ? &Op::OutputShare : &Op::InputShare);
  (gathers ? op.input : op.output) = uneven[to.own_rank.value()];
  (gathers ? op.output : op.input) = Sum(uneven);
  op.splits = std::make_shared<const Splits>(std::move(splits));
  return op;
}

}  // namespace commreplay
