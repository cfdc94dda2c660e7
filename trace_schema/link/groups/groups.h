#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUPS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUPS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/unlinked_rank.h"

namespace commreplay {

struct ResolvedGroups {
  std::vector<Group> groups;
  // For each rank, by slot. The group is kNoIndex for a slot without calls.
  std::vector<std::vector<Membership>> memberships;
};

// Finds which of the ranks' groups are the same, and the members of those that lack them.
absl::StatusOr<ResolvedGroups> ResolveGroups(std::span<const UnlinkedRank> ranks,
                                             int32_t world_size, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUPS_H_
