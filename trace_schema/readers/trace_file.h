#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_TRACE_FILE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_TRACE_FILE_H_

#include <vector>
#include "absl/status/statusor.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/format.h"

namespace commreplay {

// Reads a file, or each member of an archive, whatever its format. A file that holds no trace gives
// no records, or an error if the user named it. One that IsUnreadable is always an error. What
// concerns no record goes into `notes`.
//
// Some files give only a summary with a `fault`, since the other files decide whether that matters:
// those of Role::kUnread, and PyTorch traces that --salvage would read.
absl::StatusOr<std::vector<FileRecord>> ReadTraceFile(const InputFile& file,
                                                      const FileOptions& options, Notes& notes);

// Takes in a workload file as it is. It is linked already, so linking only decodes it.
StreamFormat WorkloadFileFormat();

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_TRACE_FILE_H_
