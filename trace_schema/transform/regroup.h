#ifndef COMMREPLAY_TRACE_SCHEMA_TRANSFORM_REGROUP_H_
#define COMMREPLAY_TRACE_SCHEMA_TRANSFORM_REGROUP_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// How to make a job of other ranks out of a recorded one.
struct Regrouping {
  struct NewGroup {
    // Index into the old workload's groups.
    int32_t model = 0;
    std::vector<GlobalRank> members;
  };

  // For each new rank, the old one whose calls it makes. That rank has a trace.
  std::vector<GlobalRank> models;
  // Each group of a rank's model is the model of just one group that has the rank.
  std::vector<NewGroup> groups;
  // The new peer of `rank` for an operation whose peer was `old_peer`; nothing drops the operation.
  std::function<std::optional<GlobalRank>(GlobalRank rank, GlobalRank old_peer, Kind kind)> peer_of;
  // In a group whose size changes, a rank's buffer of all shares keeps its size and the shares
  // change. Otherwise the shares keep theirs.
  bool keeps_totals = false;
};

// A root that is gone gives way to the group's first member. Calls on a group whose members change
// lose their recorded times.
absl::StatusOr<Workload> Regroup(const Workload& workload, const Regrouping& regrouping);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_TRANSFORM_REGROUP_H_
