#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUPS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUPS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "trace_schema/link/unlinked_rank.h"

namespace commreplay {

// A list of members, shared by the ranks on it. Null for a group that no call uses and whose
// members nothing shows.
using SharedMembers = std::shared_ptr<const std::vector<GlobalRank>>;

// The members of each rank's groups, by slot: as recorded, or else worked out with a note.
absl::StatusOr<std::vector<std::vector<SharedMembers>>> FindGroupMembers(
    std::span<const UnlinkedRank> ranks, int32_t world_size, Notes& notes);

struct ResolvedGroups {
  std::vector<Group> groups;
  // For each rank, by slot. The group is kNoIndex for a slot without calls.
  std::vector<std::vector<Membership>> memberships;
};

// Finds which of the ranks' groups are the same, and the members of those that lack them.
absl::StatusOr<ResolvedGroups> ResolveGroups(std::span<const UnlinkedRank> ranks,
                                             int32_t world_size, Notes& notes);

// Refuses a job with calls that could be on any of several groups. Such a job can be inspected.
absl::Status CheckGroupsAreKnown(const Workload& workload);

// A gloo trace names no group for its sends and receives, so they are taken to be on the world.
// This moves those that then have no partner to the one declared group in which they have.
void InferMessageGroups(std::span<UnlinkedRank> ranks, Notes& notes);

// `mismatch`, with the likely cause if InferMessageGroups left messages without partners.
absl::Status BlameAssumedGroups(const absl::Status& mismatch, const Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUPS_H_
