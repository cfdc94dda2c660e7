#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUP_MEMBERS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUP_MEMBERS_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/unlinked_rank.h"

namespace commreplay {

// A list of members, shared by the ranks on it. Null for a group that no call uses and whose
// members nothing shows.
using SharedMembers = std::shared_ptr<const std::vector<GlobalRank>>;

// The members of each rank's groups, by slot: as recorded, or else worked out with a note.
absl::StatusOr<std::vector<std::vector<SharedMembers>>> FindGroupMembers(
    std::span<const UnlinkedRank> ranks, int32_t world_size, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_GROUP_MEMBERS_H_
