#ifndef COMMREPLAY_TRACE_SCHEMA_IO_BYTE_SOURCE_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_BYTE_SOURCE_H_

#include <cstddef>
#include <span>

#include "absl/status/statusor.h"

namespace commreplay {

// Bytes read once, from start to end.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills some of `buffer` and returns how much. 0 means the end.
  virtual absl::StatusOr<size_t> Read(std::span<char> buffer) = 0;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_BYTE_SOURCE_H_
