#include "trace_schema/link/match/reconcile.h"

#include <algorithm>
#include <utility>

#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/shares.h"

namespace commreplay {
namespace {

// What each recorded member sends to each member of the group.
std::vector<Shares> EstimateRows(const std::vector<const Op*>& ops, int group_size) {
  Shares room;
  Elements sent(0);
  for (const Op* op : ops) {
    room.push_back(op->output);
    sent += op->input;
  }
  const bool outputs_known = std::ssize(ops) == group_size && Sum(room) == sent;
  std::vector<Shares> rows;
  for (const Op* op : ops) {
    rows.push_back(outputs_known ? Apportion(op->input, room) : EqualShares(op->input, group_size));
    if (outputs_known) std::ranges::transform(room, rows.back(), room.begin(), std::minus());
  }
  return rows;
}

void EstimateCall(const std::vector<MemberCalls>& members, size_t position, int group_size,
                  CallEditor& editor) {
  std::vector<const Op*> ops;
  bool lacks_splits = false;
  for (const MemberCalls& member : members) {
    // Matching reports members that differ in kind or number of calls.
    if (position >= member.calls.size()) return;
    const Call& call = CallAt(editor.original(), {member.rank, member.calls[position]});
    if (call.ops.front().kind != Kind::kAllToAll) return;
    lacks_splits |= call.splits_unrecorded;
    ops.push_back(&call.ops.front());
  }
  if (!lacks_splits) return;
  const std::vector<Shares> rows = EstimateRows(ops, group_size);
  for (size_t index = 0; index < members.size(); ++index) {
    const int32_t own = members[index].own_rank.value();
    // A member without a trace is taken to send what this one does.
    Shares column(group_size, rows[index][own]);
    for (size_t from = 0; from < members.size(); ++from) {
      column[members[from].own_rank.value()] = rows[from][own];
    }
    Call& call = editor.Edit(members[index].rank, members[index].calls[position]);
    SetAllToAllShares(call.ops.front(), rows[index], std::move(column));
    call.splits_unrecorded = false;
  }
}

}  // namespace

Workload EstimateUnrecordedSplits(Workload workload) {
  CallEditor editor(std::move(workload));
  const std::vector<std::vector<MemberCalls>> lists = ListCollectives(editor.original());
  for (size_t group = 0; group < lists.size(); ++group) {
    if (lists[group].empty()) continue;
    for (size_t position = 0; position < lists[group].front().calls.size(); ++position) {
      EstimateCall(lists[group], position, editor.original().groups[group].size(), editor);
    }
  }
  const bool estimated_any = editor.has_changes();
  Workload estimated = std::move(editor).Finish();
  if (estimated_any) {
    AddNote(estimated.notes, NoteCode::kSplitsEstimated,
            "The trace lacks the splits of its all-to-alls. Each rank's total is kept, and spread "
            "as evenly as the totals allow; an execution trace records the splits.");
  }
  return estimated;
}

}  // namespace commreplay
