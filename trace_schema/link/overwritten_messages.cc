#include "trace_schema/link/overwritten_messages.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "trace_schema/link/call_lists.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/readers/flight_recorder/flight_recorder.h"

namespace commreplay {
namespace {

// The finished messages between ranks that both have a trace.
std::vector<RouteOps> FinishedMessages(const Workload& workload) {
  std::vector<RouteOps> finished;
  for (auto& [route, ops] : ListRoutes(workload)) {
    if (!BothRecorded(workload, route)) continue;
    for (std::vector<OpRef>* side : {&ops.sends, &ops.receives}) {
      std::erase_if(*side, [&](OpRef ref) { return CallAt(workload, ref.call).unfinished; });
    }
    finished.push_back(std::move(ops));
  }
  return finished;
}

}  // namespace

Workload DropOverwrittenMessages(Workload workload) {
  const auto says_full = [](const Note& note) {
    return note.message == flight_recorder::kFullBufferNote;
  };
  if (std::ranges::none_of(workload.notes, says_full)) return workload;
  std::vector<std::vector<bool>> dropped;
  for (const RankTrace& trace : workload.ranks) dropped.emplace_back(trace.calls().size());
  const auto is_dropped = [&](OpRef ref) -> bool { return dropped[ref.call.rank][ref.call.call]; };
  const auto kept_suffix = [&](const std::vector<OpRef>& ops) -> size_t {
    return std::find_if(ops.rbegin(), ops.rend(), is_dropped) - ops.rbegin();
  };
  const std::vector<RouteOps> routes = FinishedMessages(workload);
  // Dropping a batch leaves its other partners alone in turn.
  for (bool changed = true; changed;) {
    changed = false;
    for (const RouteOps& ops : routes) {
      const size_t paired = std::min(kept_suffix(ops.sends), kept_suffix(ops.receives));
      for (const std::vector<OpRef>* side : {&ops.sends, &ops.receives}) {
        for (size_t index = 0; index + paired < side->size(); ++index) {
          const OpRef ref = (*side)[index];
          changed |= !is_dropped(ref);
          dropped[ref.call.rank][ref.call.call] = true;
        }
      }
    }
  }
  for (size_t rank = 0; rank < dropped.size(); ++rank) {
    if (std::ranges::find(dropped[rank], true) == dropped[rank].end()) continue;
    RankTrace& trace = workload.ranks[rank];
    trace = WithoutCalls(std::move(trace), dropped[rank], DroppedTime::kRemoved);
    AddNote(workload.notes, note_kind::kTrimmed,
            "Sends and receives are paired from the end of the dumps. The oldest, whose partners "
            "were overwritten, are left out.");
  }
  return workload;
}

}  // namespace commreplay
