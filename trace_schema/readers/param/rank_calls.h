#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_RANK_CALLS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_RANK_CALLS_H_

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/param/entry.h"

namespace commreplay::param {

struct Trace {
  std::span<const Entry> entries;
  // By `pg_id`. The whole job has the empty name, and may lack members.
  std::map<std::string, RecordedGroup> groups;
  bool for_all_ranks = false;
};

// What `rank` does. It is absent where the file is of one rank, but does not show which.
absl::StatusOr<RankRecord> CallsOfRank(const Trace& trace, std::optional<GlobalRank> rank);

}  // namespace commreplay::param

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PARAM_RANK_CALLS_H_
