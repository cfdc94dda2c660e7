#include "trace_schema/link/any_source.h"

#include <utility>

#include "trace_schema/link/call_lists.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Routes = std::map<Route, RouteOps>;

absl::Status UnknownPeer(const Workload& workload, CallRef ref) {
  const RankTrace& trace = workload.ranks[ref.rank];
  return InputError(
      "{}: the trace does not give the peer of {}, and no other rank's trace shows "
      "it; record execution traces of all ranks",
      Describe(trace), DescribeCall(workload, trace, ref.call));
}

// The route into `open.to` whose first spare send fits `receive` and was issued first.
Routes::iterator SpareSend(const Workload& workload, Routes& routes, Route open,
                           const Op& receive) {
  auto best = routes.end();
  Nanos best_time = Nanos::max();
  for (int32_t from = 0; from < workload.groups[open.group].size(); ++from) {
    const auto route = routes.find({open.group, GroupRank(from), open.to, open.tag});
    if (route == routes.end() || route->second.sends.size() <= route->second.receives.size()) {
      continue;
    }
    const OpRef send = route->second.sends[route->second.receives.size()];
    const Nanos time = workload.ranks[send.call.rank].origin + CallAt(workload, send.call).issued;
    if (OpAt(workload, send).input_bytes() == receive.output_bytes() && time < best_time) {
      best = route;
      best_time = time;
    }
  }
  return best;
}

}  // namespace

absl::StatusOr<Workload> SettleUnknownPeers(Workload workload) {
  CallEditor editor(std::move(workload));
  const Workload& original = editor.original();
  Routes routes = ListRoutes(original);
  for (const auto& [route, ops] : routes) {
    if (route.to == kUnknownPartner) return UnknownPeer(original, ops.sends.front().call);
    if (route.from != kUnknownPartner) continue;
    for (const OpRef receive : ops.receives) {
      const auto source = SpareSend(original, routes, route, OpAt(original, receive));
      if (source == routes.end()) return UnknownPeer(original, receive.call);
      source->second.receives.push_back(receive);
      editor.Edit(receive.call.rank, receive.call.call).ops[receive.op].root_or_peer =
          source->first.from;
    }
  }
  const bool paired_any = editor.has_changes();
  Workload settled = std::move(editor).Finish();
  if (paired_any) {
    AddNote(settled.notes, note_kind::kAssumed,
            "Receives from any rank are paired with the earliest spare sends of their size.");
  }
  return settled;
}

}  // namespace commreplay
