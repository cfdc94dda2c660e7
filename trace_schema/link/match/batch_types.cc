#include <algorithm>
#include <utility>

#include "trace_schema/link/match/reconcile.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"

namespace commreplay {

Workload SettleBatchTypes(Workload workload) {
  if (!HasNote(workload.notes, NoteCode::kBatchTypesAssumed)) return workload;
  CallEditor editor(std::move(workload));
  const Workload& original = editor.original();
  // The record has the type of the first tensor that is sent, or else of the first.
  const auto gave_the_type = [&](OpRef ref) {
    const Ops& ops = CallAt(original, ref.call).ops;
    const auto send = std::ranges::find(ops, Kind::kSend, &Op::kind);
    return ref.op == (send == ops.end() ? 0 : send - ops.begin());
  };
  for (const RouteOps& route : RecordedRoutes(original)) {
    for (size_t i = 0; i < std::min(route.sends.size(), route.receives.size()); ++i) {
      OpRef known = route.sends[i];
      OpRef assumed = route.receives[i];
      if (OpAt(original, known).input != OpAt(original, assumed).output) continue;
      if (gave_the_type(assumed)) std::swap(known, assumed);
      const DataType type = OpAt(original, known).type;
      if (gave_the_type(assumed) || OpAt(original, assumed).type == type) continue;
      editor.Edit(assumed.call.rank, assumed.call.call).ops[assumed.op].type = type;
    }
  }
  return std::move(editor).Finish();
}

}  // namespace commreplay
