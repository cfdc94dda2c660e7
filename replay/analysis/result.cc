#include "replay/analysis/result.h"

#include <algorithm>
#include <cmath>

namespace commreplay {
namespace {

Bytes BusSize(const Op& op, int group_size, GroupRank own_rank) {
  if (op.kind == Kind::kAllToAll) {
    // The share that a rank keeps is no traffic.
    return SizeOf(std::max(op.input - op.InputShare(own_rank, group_size),
                           op.output - op.OutputShare(own_rank, group_size)),
                  op.type);
  }
  return Bytes(std::llround(static_cast<double>(MessageSize(op, group_size).value()) *
                            BusFactor(op.kind, group_size)));
}

}  // namespace

CallClass ClassOf(const Workload& workload, const Matching& matching, const Match& match) {
  CallClass call_class{.group = matching.communicators[match.communicator].group};
  const int group_size = workload.groups[call_class.group].size();
  for (const CallRef ref : matching.ParticipantsOf(match)) {
    const Call& call = CallAt(workload, ref);
    call_class.kind = call.is_point_to_point() ? Kind::kSend : call.ops.front().kind;
    // A batch sends and receives at once, so only the larger direction counts.
    for (const bool incoming : {false, true}) {
      Bytes size(0);
      Bytes bus_size(0);
      for (const Op& op : call.ops) {
        if ((op.kind == Kind::kRecv) != incoming) continue;
        size += MessageSize(op, group_size);
        bus_size += BusSize(op, group_size, workload.ranks[ref.rank].MembershipOf(call).own_rank);
      }
      call_class.size = std::max(call_class.size, size);
      call_class.bus_size = std::max(call_class.bus_size, bus_size);
    }
  }
  return call_class;
}

std::optional<Bandwidth> BandwidthOf(const CallClass& call_class, double transfer_us) {
  if (call_class.size == Bytes(0) || transfer_us <= 0) return std::nullopt;
  const auto rate = [&](Bytes size) {
    return static_cast<double>(size.value()) / transfer_us / 1e3;
  };
  return Bandwidth{rate(call_class.size), rate(call_class.bus_size)};
}

}  // namespace commreplay
