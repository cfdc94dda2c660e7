#include "replay/plan/rank_plan.h"

#include "trace_schema/model/text.h"

namespace commreplay {

std::string DescribeCall(const RankPlan& plan, int32_t call) {
  const PlannedCall& planned = plan.calls[call];
  const PlannedCommunicator& communicator = plan.communicators[planned.communicator];
  Ops ops;
  for (const PlannedOp& op : planned.ops) ops.push_back(op.op);
  std::string text = fmt::format("call {}, {} on group {} ({})", call, Describe(ops),
                                 Printable(communicator.name), FormatRanks(communicator.members));
  if (planned.sequence) text += fmt::format(", seq {}", *planned.sequence);
  return text;
}

Bytes TotalArenaSize(const RankPlan& plan) {
  Bytes total(0);
  for (const Arena& arena : plan.arenas) total += arena.size;
  return total;
}

}  // namespace commreplay
