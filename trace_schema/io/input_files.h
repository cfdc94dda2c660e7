#ifndef COMMREPLAY_TRACE_SCHEMA_IO_INPUT_FILES_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_INPUT_FILES_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "trace_schema/io/byte_source.h"

namespace commreplay {

struct InputFile {
  std::string path;
  int64_t size = 0;
  // The user named this very file, so it is an error if it holds no trace.
  bool named_by_user = false;
};

// Lists the files among `paths` and, in depth, in the folders among them: each once, in a fixed
// order. A path that does not exist is an error. Pipes and devices in a folder are left out; a
// folder or link in it that cannot be opened is listed, so that ForEachStream reports it.
absl::StatusOr<std::vector<InputFile>> FindInputFiles(std::span<const std::string> paths);

// The contents of a file or of an archive's member, decompressed.
struct InputStream {
  // The file's path, or "archive:member".
  std::string name;
  // The first kHeadBytes, to tell the format by. `bytes` starts with them too. Neither has a
  // byte-order mark.
  std::string_view head;
  ByteSource& bytes;
};

inline constexpr size_t kHeadBytes = size_t{64} << 10;

// Visits the file, or each member if it is an archive. Compression and archives are told by
// content. Returns the visitor's errors as they are; its own name the file.
absl::Status ForEachStream(const InputFile& file,
                           absl::FunctionRef<absl::Status(const InputStream&)> visit);

// Whether an error is ForEachStream's own: the file cannot be opened, or is damaged outside all
// that the visitor read. Every member that could be reached has been visited, so if none was a
// trace the file may be unrelated. Such an error is also IsCutShort if the file merely stops early.
bool IsContainerError(const absl::Status& status);

// Whether it is such an error because the system refused to open or read the file.
bool IsUnreadable(const absl::Status& status);

// Whether a folder with this name is left out of searches: version control, and our own output.
bool IsIgnoredFolder(std::string_view name);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_INPUT_FILES_H_
