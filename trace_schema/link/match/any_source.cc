#include "trace_schema/link/match/reconcile.h"

#include <utility>

#include <optional>
#include <span>
#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/program_edit.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using AnySourceRoutes = std::map<Route, RouteOps>;

absl::Status UnknownPeer(const Workload& workload, CallRef ref) {
  const RankTrace& trace = workload.ranks[ref.rank];
  std::string_view remedy = "record execution traces of all ranks";
  if (HasNote(workload.notes, NoteCode::kBatchPeersMissing)) {
    remedy = "since PyTorch 2.15 a profile has the peers of a batch only with record_shapes=True";
  } else if (HasNote(workload.notes, NoteCode::kBatchOperatorsMissing)) {
    remedy = "torchcomms records the peers of a batch only when torch.distributed issues it";
  } else if (workload.AbsentRanks().empty() && !trace.program->timed) {
    remedy = "check that the files are whole and from one run";
  }
  return InputError(
      "{}: the trace does not give the peer of {}, and no other rank's trace shows it; {}",
      Describe(trace), DescribeCall(workload, trace, ref.call), remedy);
}

// The sends that no receive names, and that a receive from any rank could take.
class SpareSends {
 public:
  SpareSends(const Workload& workload, const AnySourceRoutes& routes) : workload_(workload) {
    for (const auto& [route, ops] : routes) {
      const Route open{route.group, kUnknownPartner, route.to, route.tag};
      if (ops.sends.size() <= ops.receives.size() || !routes.contains(open)) continue;
      Offer(open, route.from, std::span(ops.sends).subspan(ops.receives.size()));
    }
  }

  // The sender whose first spare send has `size`, and was issued first.
  std::optional<GroupRank> Take(const Route& open, Bytes size) {
    const auto first = offers_.lower_bound({open, size, Nanos::min(), GroupRank(0)});
    if (first == offers_.end() || first->first.open != open || first->first.size != size) {
      return std::nullopt;
    }
    const auto [key, sends] = *first;
    offers_.erase(first);
    if (sends.size() > 1) Offer(open, key.from, sends.subspan(1));
    return key.from;
  }

 private:
  struct Key {
    Route open;
    Bytes size;
    Nanos issued{0};
    GroupRank from;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  void Offer(const Route& open, GroupRank from, std::span<const OpRef> sends) {
    const CallRef call = sends.front().call;
    const Nanos issued = workload_.ranks[call.rank].origin + CallAt(workload_, call).issued;
    offers_[{open, OpAt(workload_, sends.front()).input_bytes(), issued, from}] = sends;
  }

  const Workload& workload_;
  // Each sender's spare sends, by the first of them.
  std::map<Key, std::span<const OpRef>> offers_;
};

}  // namespace

absl::StatusOr<Workload> SettleUnknownPeers(Workload workload) {
  CallEditor editor(std::move(workload));
  const Workload& original = editor.original();
  const AnySourceRoutes routes = ListRoutes(original);
  SpareSends spare(original, routes);
  for (const auto& [route, ops] : routes) {
    if (route.to == kUnknownPartner) return UnknownPeer(original, ops.sends.front().call);
    if (route.from != kUnknownPartner) continue;
    for (const OpRef receive : ops.receives) {
      const std::optional<GroupRank> source =
          spare.Take(route, OpAt(original, receive).output_bytes());
      if (!source) return UnknownPeer(original, receive.call);
      editor.Edit(receive.call.rank, receive.call.call).ops[receive.op].root_or_peer = *source;
    }
  }
  const bool paired_any = editor.has_changes();
  Workload settled = std::move(editor).Finish();
  if (paired_any) {
    AddNote(settled.notes, NoteCode::kAnySourcePaired,
            "Receives from any rank are paired with the earliest spare sends of their size.");
  }
  return settled;
}

}  // namespace commreplay
