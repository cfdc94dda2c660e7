#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_ATTACH_TIMINGS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_ATTACH_TIMINGS_H_

#include "absl/status/statusor.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

// The record of an execution trace, with the times of the same rank's profile. It keeps the part
// that both recorded. If they have nothing in common it stays whole and untimed, with a note,
// unless they are of different processes too, which is an error.
absl::StatusOr<RankRecord> AttachTimings(FileRecord trace, FileRecord profile);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_ATTACH_TIMINGS_H_
