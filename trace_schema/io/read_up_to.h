#ifndef COMMREPLAY_TRACE_SCHEMA_IO_READ_UP_TO_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_READ_UP_TO_H_

#include <string>

#include "trace_schema/io/byte_source.h"

namespace commreplay {

// Appends the source to `bytes`, but stops soon after they hold more than `limit`.
absl::Status ReadUpTo(ByteSource& source, size_t limit, std::string& bytes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_READ_UP_TO_H_
