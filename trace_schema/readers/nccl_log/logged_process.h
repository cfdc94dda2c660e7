#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_PROCESS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_PROCESS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay::nccl_log {

// What a log shows of a communicator, besides its RecordedGroup.
struct CommunicatorFacts {
  uint64_t address = 0;
  // See LogLine::LauncherTag. Empty unless all of its lines have the same.
  std::string tag;
  std::optional<uint64_t> bus_id;
  // It has a commId, or was split from the communicator in the earlier slot `parent`, or neither.
  std::optional<uint64_t> id;
  int32_t parent = kNoIndex;
  int64_t split = 0;
  int64_t colour = 0;

  int64_t call_count = 0;
  int64_t first_op_count = 0;
  int64_t last_op_count = 0;
};

// All that was logged under one host, pid and GPU. Several containers can have those in common.
struct LoggedProcess {
  // Its groups have no names yet.
  FileRecord file;
  // One for each of its groups.
  std::vector<CommunicatorFacts> communicators;
};

// Appends a record for each rank in `process`, with names for its groups that all members work out
// alike, in whichever file. There can be several only if the log `lacks_processes`, which is to say
// that a communicator has more members than the log has processes.
absl::Status AppendRanksOf(LoggedProcess process, bool lacks_processes,
                           std::vector<FileRecord>& ranks);

// Without INIT lines, the members of a communicator that log under one name look like several
// communicators of one process. These are the slots of the largest that make much the same calls.
std::vector<size_t> FindLookalikes(const LoggedProcess& process);

// As AppendRanksOf, where each of the slots `members` is of another process.
void AppendRanksOfMembers(LoggedProcess process, std::vector<size_t> members,
                          std::vector<FileRecord>& ranks);

}  // namespace commreplay::nccl_log

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_NCCL_LOG_LOGGED_PROCESS_H_
