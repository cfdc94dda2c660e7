#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_CALLS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_CALLS_H_

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/nccl_log/log_line.h"

namespace commreplay::nccl_log {

// From "AllReduce", "Send" and so on.
std::optional<Kind> KindLoggedAs(std::string_view name);

// The operation of a call's line. The error says what is wrong with the line.
absl::StatusOr<Op> DecodeOp(Kind kind, const LogLine& line, const RecordedGroup& group);

// PyTorch runs an all_to_all as a send and a receive for each member in turn, itself included.
// This makes one call of them again, and drops other messages of a rank to itself.
void FoldAllToAlls(RankRecord& record);

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_CALLS_H_
