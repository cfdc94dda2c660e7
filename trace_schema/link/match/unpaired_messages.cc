#include <algorithm>
#include <utility>
#include <vector>
#include "trace_schema/link/match/reconcile.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"

namespace commreplay {
namespace {

// Where one operation of a call stands in a route.
struct Place {
  CallRef call;
  size_t route = 0;
  size_t position = 0;
};

std::vector<Place> PlacesByCall(const std::vector<RouteOps>& routes) {
  std::vector<Place> places;
  for (size_t route = 0; route < routes.size(); ++route) {
    for (const std::vector<OpRef>* side : {&routes[route].sends, &routes[route].receives}) {
      for (size_t position = 0; position < side->size(); ++position) {
        places.push_back({(*side)[position].call, route, position});
      }
    }
  }
  std::ranges::sort(places, {}, &Place::call);
  return places;
}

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

std::vector<RouteOps> RecordedRoutes(const Workload& workload) {
  std::vector<RouteOps> recorded;
  for (auto& [route, ops] : ListRoutes(workload)) {
    if (BothRecorded(workload, route)) recorded.push_back(std::move(ops));
  }
  return recorded;
}

void MarkUnpairedMessages(std::vector<RouteOps> routes, std::vector<std::vector<bool>>& dropped) {
  const std::vector<Place> places = PlacesByCall(routes);
  std::vector<CallRef> newly_dropped;
  const auto shorten = [&](RouteOps& ops, size_t length) {
    for (std::vector<OpRef>* side : {&ops.sends, &ops.receives}) {
      for (; side->size() > length; side->pop_back()) {
        const CallRef call = side->back().call;
        if (!dropped[call.rank][call.call]) newly_dropped.push_back(call);
        dropped[call.rank][call.call] = true;
      }
    }
  };
  for (RouteOps& ops : routes) shorten(ops, std::min(ops.sends.size(), ops.receives.size()));
  while (!newly_dropped.empty()) {
    const CallRef call = newly_dropped.back();
    newly_dropped.pop_back();
    for (const Place& place : std::ranges::equal_range(places, call, {}, &Place::call)) {
      shorten(routes[place.route], place.position);
    }
  }
}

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
