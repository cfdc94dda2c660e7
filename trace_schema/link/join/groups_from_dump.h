#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_GROUPS_FROM_DUMP_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_GROUPS_FROM_DUMP_H_

#include "trace_schema/model/rank_record.h"

namespace commreplay {

// Gives the collectives of `record` that name no group the groups of their entries in the rank's
// flight recorder dump, which may cover more than `record`. Entries are found by time, or else by
// order, kind and size.
void TakeGroupsFromDump(const RankRecord& dump, RankRecord& record);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_GROUPS_FROM_DUMP_H_
