#include "replay/analysis/result.h"

#include <algorithm>

namespace commreplay {

CallClass ClassOf(const Workload& workload, const Matching& matching, const Match& match) {
  CallClass call_class{.group = matching.channels[match.channel].group};
  const int group_size = workload.groups[call_class.group].size();
  for (const CallRef ref : matching.ParticipantsOf(match)) {
    const Call& call = CallAt(workload, ref);
    call_class.kind = call.is_point_to_point() ? Kind::kSend : call.ops.front().kind;
    // A batch sends and receives at once, so only the larger direction counts.
    Bytes outgoing(0);
    Bytes incoming(0);
    for (const Op& op : call.ops) {
      (op.kind == Kind::kRecv ? incoming : outgoing) += MessageSize(op, group_size);
    }
    call_class.size = std::max({call_class.size, outgoing, incoming});
  }
  return call_class;
}

std::optional<Bandwidth> BandwidthOf(const CallClass& call_class, int group_size,
                                     double transfer_us) {
  if (call_class.size == Bytes(0) || transfer_us <= 0) return std::nullopt;
  const double algorithm = static_cast<double>(call_class.size.value()) / transfer_us / 1e3;
  return Bandwidth{algorithm, algorithm * BusFactor(call_class.kind, group_size)};
}

}  // namespace commreplay
