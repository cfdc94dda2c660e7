#ifndef COMMREPLAY_TRACE_SCHEMA_IO_WHOLE_FILE_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_WHOLE_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "trace_schema/io/byte_source.h"

namespace commreplay {

// Both return an InputError that names the file if it cannot be read or holds more than `limit`.

// The bytes as they are.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t limit = SIZE_MAX);

// A text as people save it, in UTF-8: unpacked as ForEachStream does, and without a byte-order
// mark.
absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path, size_t limit);

// Appends the source to `bytes`, but stops soon after they hold more than `limit`.
absl::Status ReadUpTo(ByteSource& source, size_t limit, std::string& bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_WHOLE_FILE_H_
