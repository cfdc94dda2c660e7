#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_MESSAGE_GROUPS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_MESSAGE_GROUPS_H_

#include <span>

#include "absl/status/status.h"
#include "trace_schema/link/unlinked_rank.h"

namespace commreplay {

// A gloo trace names no group for its sends and receives, so they are taken to be on the world.
// This moves those that then have no partner to the one declared group in which they have.
void InferMessageGroups(std::span<UnlinkedRank> ranks, Notes& notes);

// `mismatch`, with the likely cause if InferMessageGroups left messages without partners.
absl::Status BlameAssumedGroups(const absl::Status& mismatch, const Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GROUPS_MESSAGE_GROUPS_H_
