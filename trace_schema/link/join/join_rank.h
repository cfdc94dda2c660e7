#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_JOIN_RANK_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_JOIN_RANK_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

// Makes one record of the files that AssignRanks gave to `rank`; there is at least one.
absl::StatusOr<RankRecord> JoinRank(GlobalRank rank, std::optional<int32_t> world_size,
                                    std::vector<FileRecord> files,
                                    std::span<const FileRecord> group_tables);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_JOIN_RANK_H_
