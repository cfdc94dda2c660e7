#include "trace_schema/link/match/overwritten_messages.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "trace_schema/link/match/unpaired_messages.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"

namespace commreplay {
namespace {

std::vector<RouteOps> FinishedMessagesLatestFirst(const Workload& workload) {
  std::vector<RouteOps> routes = RecordedRoutes(workload);
  for (RouteOps& ops : routes) {
    for (std::vector<OpRef>* side : {&ops.sends, &ops.receives}) {
      std::erase_if(*side, [&](OpRef ref) { return CallAt(workload, ref.call).unfinished; });
      std::ranges::reverse(*side);
    }
  }
  return routes;
}

}  // namespace

Workload DropOverwrittenMessages(Workload workload) {
  if (!HasNote(workload.notes, NoteCode::kDumpBufferFull)) return workload;
  std::vector<std::vector<bool>> dropped;
  for (const RankTrace& trace : workload.ranks) dropped.emplace_back(trace.calls().size());
  MarkUnpairedMessages(FinishedMessagesLatestFirst(workload), dropped);
  for (size_t rank = 0; rank < dropped.size(); ++rank) {
    if (std::ranges::find(dropped[rank], true) == dropped[rank].end()) continue;
    RankTrace& trace = workload.ranks[rank];
    trace = WithoutCalls(std::move(trace), dropped[rank], DroppedTime::kRemoved);
    AddNote(workload.notes, NoteCode::kOverwrittenMessages,
            "Sends and receives are paired from the end of the dumps. The oldest, whose partners "
            "were overwritten, are left out.");
  }
  return workload;
}

}  // namespace commreplay
