#ifndef COMMREPLAY_TRACE_SCHEMA_IO_ARCHIVE_READER_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_ARCHIVE_READER_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "trace_schema/io/byte_source.h"

namespace commreplay {

// The regular files in a tar or zip archive, one after another. Read gives the current one's bytes.
class ArchiveReader : public ByteSource {
 public:
  // Moves to the next file and returns its name, or nothing at the end.
  virtual absl::StatusOr<std::optional<std::string>> NextMember() = 0;
  // Whether NextMember passes over the rest of a member without decoding it.
  virtual bool is_indexed() const = 0;
};

// Reads from start to end. `bytes` must outlive the reader.
std::unique_ptr<ArchiveReader> ReadArchive(ByteSource& bytes);

// Reads a zip file by its index, which passes over members without reading them: a checkpoint
// beside the traces is a zip of many gigabytes. Null if the index is missing. Moves `descriptor`.
std::unique_ptr<ArchiveReader> ReadIndexedZip(int descriptor);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_ARCHIVE_READER_H_
