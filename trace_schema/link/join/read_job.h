#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_READ_JOB_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_READ_JOB_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

struct ReadOptions {
  int threads = 1;
  // Keeps what is whole of a file that is cut short.
  bool salvage = false;
  // Called after each file, one call at a time. May be empty.
  std::function<void(int done, int total)> on_progress;
  // Which of several profiler cycles to use, from 1. By default it is the last whole one.
  std::optional<int32_t> cycle;
};

// Reads the files of one job, and visits the record of each rank that has any, by rising rank.
// What concerns no single rank goes into `notes`. It is an error if no file holds a trace.
// A workload file goes to `visit_workload` instead, and is an error without one.
absl::Status ReadJob(std::span<const std::string> paths, const ReadOptions& options, Notes& notes,
                     absl::FunctionRef<absl::Status(RankRecord)> visit,
                     const std::function<absl::Status(const FileRecord&)>& visit_workload = {});

struct FilesRead {
  std::vector<FileRecord> records;
  // Of the first file in a folder that the system refused to read. All such are skipped with a
  // note.
  absl::Status unreadable;
};

// ReadJob is FindInputFiles, this, AssignRanks, CheckNoTraceIsLost and JoinRank in turn. Several
// processes may share the work: each reads some files, all see every summary, and each joins some
// ranks.
// The records are in the order of `files`, and an error is that of the first file to have one.
absl::StatusOr<FilesRead> ReadFiles(std::span<const InputFile> files, const ReadOptions& options,
                                    Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_READ_JOB_H_
