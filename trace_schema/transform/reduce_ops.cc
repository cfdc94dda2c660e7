#include "trace_schema/transform/reduce_ops.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "trace_schema/model/folding.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/select.h"

namespace commreplay {
namespace {

// From the widest to the narrowest.
enum class Reach : uint8_t { kAll, kKind, kGroup };

Reach ReachOf(const GivenReduceOp& given) {
  if (given.scope.empty()) return Reach::kAll;
  const std::optional<Kind> kind = KindNamed(given.scope);
  return kind && Info(*kind).reduces ? Reach::kKind : Reach::kGroup;
}

// One entry, and how many of the ranks' operations it has decided.
struct ReduceOpRule {
  GivenReduceOp given;
  Reach reach = Reach::kAll;
  int64_t uses = 0;

  bool Covers(const Group& group, const Op& op) const {
    // PyTorch refuses to average bools, so the job did something else with them.
    if (op.type == DataType::kBool && given.op == ReduceOp::kAverage) return false;
    if (reach == Reach::kGroup) return IsCalled(group, given.scope);
    return reach == Reach::kAll || given.scope == Name(op.kind);
  }
};

// `rules` has those first that outweigh the others.
void ApplyRules(const Group& group, int32_t weight, std::vector<ReduceOpRule>& rules, Op& op) {
  if (!Info(op.kind).reduces || !op.reduce_op_assumed) return;
  const auto rule =
      std::ranges::find_if(rules, [&](const ReduceOpRule& each) { return each.Covers(group, op); });
  if (rule == rules.end()) return;
  op.reduce_op = rule->given.op;
  op.reduce_op_assumed = false;
  rule->uses += weight;
}

Workload WithRules(Workload workload, std::vector<ReduceOpRule>& rules) {
  ProgramSharing sharing;
  for (int32_t rank = 0; rank < std::ssize(workload.ranks); ++rank) {
    RankTrace& trace = workload.ranks[rank];
    Program program = *trace.program;
    for (Call& call : program.calls) {
      for (Op& op : call.ops) {
        ApplyRules(workload.GroupOf(trace, call), WeightOfRank(workload, rank), rules, op);
      }
    }
    sharing.Replace(trace, std::move(program));
  }
  return workload;
}

void NoteRule(const ReduceOpRule& rule, Notes& notes) {
  const std::string flag = "--reduce-op " + Printable(rule.given.Text());
  if (rule.uses > 0) {
    AddNote(
        notes, NoteCode::kReduceOpGiven,
        fmt::format("{} gives the op of {} on all ranks.", flag, Counted(rule.uses, "reduction")));
  } else {
    AddNote(notes, NoteCode::kOptionIneffective,
            fmt::format("{} had no effect: it covers no reduction whose op is not known already, "
                        "from the trace or from another --reduce-op",
                        flag));
  }
}

}  // namespace

absl::StatusOr<Workload> GiveReduceOps(Workload workload, std::span<const GivenReduceOp> given) {
  if (given.empty()) return workload;
  std::vector<ReduceOpRule> rules;
  FoldOptions scopes;
  for (const GivenReduceOp& each : given) {
    rules.push_back({each, ReachOf(each)});
    if (rules.back().reach != Reach::kGroup) continue;
    scopes.group_names.push_back(each.scope);
    if (const absl::Status found = CheckHasGroup(workload, each.scope); !found.ok()) {
      return InputError("{}; --reduce-op takes a group, or all_reduce, reduce_scatter or reduce",
                        Message(found));
    }
  }
  std::ranges::stable_sort(rules, {}, &ReduceOpRule::reach);
  std::ranges::reverse(rules);
  const auto apply = [&](Workload held) { return WithRules(std::move(held), rules); };
  CR_ASSIGN_OR_RETURN(workload, ChangeByClass(std::move(workload), apply, scopes));
  // A workload file may hold it. Checking adds it again if it is still true.
  std::erase_if(workload.notes,
                [](const Note& note) { return note.code == NoteCode::kReduceOpAssumed; });
  for (const ReduceOpRule& rule : rules) NoteRule(rule, workload.notes);
  return workload;
}

}  // namespace commreplay
