#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_CALL_LISTS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_CALL_LISTS_H_

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include <optional>
#include "trace_schema/model/workload.h"

// The calls of a workload, sorted into the lists within which they match by order.

namespace commreplay {

// One rank's part in a call.
struct CallRef {
  // Index into Workload::ranks.
  int32_t rank = 0;
  int32_t call = 0;

  friend auto operator<=>(const CallRef&, const CallRef&) = default;
};

struct OpRef {
  CallRef call;
  int32_t op = 0;

  friend auto operator<=>(const OpRef&, const OpRef&) = default;
};

inline const Call& CallAt(const Workload& workload, CallRef ref) {
  return workload.ranks[ref.rank].calls()[ref.call];
}
inline const Op& OpAt(const Workload& workload, OpRef ref) {
  return CallAt(workload, ref.call).ops[ref.op];
}

// The collectives that one member issues on a group.
struct MemberCalls {
  // Index into Workload::ranks.
  int32_t rank = 0;
  GroupRank own_rank;
  std::vector<int32_t> calls;
};

// For each group, its members that have a trace, in group-rank order.
std::vector<std::vector<MemberCalls>> ListCollectives(const Workload& workload);

// Whether every call of `members` has a sequence number, and none falls.
bool HasSequences(const Workload& workload, const std::vector<MemberCalls>& members);

// The profiler's number for the step of a call.
std::optional<int64_t> StepNumberOf(const Workload& workload, CallRef ref);

struct Route {
  int32_t group = 0;
  GroupRank from;
  GroupRank to;
  int32_t tag = 0;

  friend auto operator<=>(const Route&, const Route&) = default;
};

// The k-th send of a route meets its k-th receive.
struct RouteOps {
  std::vector<OpRef> sends;
  std::vector<OpRef> receives;
};

// Whether both ends of a route with known peers have a trace.
bool BothRecorded(const Workload& workload, const Route& route);

// A receive from any rank, or a send to an unrecorded one, has kUnknownPartner in its route.
std::map<Route, RouteOps> ListRoutes(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_CALL_LISTS_H_
