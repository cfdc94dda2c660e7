#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_WAIT_GRAPH_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_WAIT_GRAPH_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/workload.h"

// Who waited for whom when flight recorder dumps were taken. Ranks are indices into
// Workload::ranks.

namespace commreplay {

// `call` cannot end before `rank` gets to it.
struct RankWait {
  CallRef call;
  int32_t rank = 0;
};

// A rank that is still in `call`, which the rank `finished_by` has finished.
struct Straggler {
  CallRef call;
  int32_t finished_by = 0;
  // Another rank's call that waits for it.
  std::optional<CallRef> awaited_in;
};

// Where the waits end. A rank that only waits for one of these is not listed.
struct Stall {
  // For ranks that have no call outstanding.
  std::vector<RankWait> never_arrived;
  // The same, but others have finished calls with the rank that its dump lacks.
  std::vector<RankWait> dumped_early;
  std::vector<Straggler> stragglers;
  // Each waits for the rank of the next.
  std::vector<RankWait> cycle;
  // The members' parts in each call that is the oldest unfinished one of all its members.
  std::vector<std::vector<CallRef>> never_ended;
  // Members of unfinished calls that have no dump, and one such call.
  std::vector<GlobalRank> without_dump;
  std::optional<CallRef> lacks_dump;
  // The longest way from a waiting rank to one of the above.
  std::vector<RankWait> chain;
};

// Whether the dumps hold every call since the ranks started.
bool DumpsAreWhole(const Workload& workload);

Stall FollowWaits(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_CHECK_WAIT_GRAPH_H_
