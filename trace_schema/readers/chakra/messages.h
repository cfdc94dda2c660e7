#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_MESSAGES_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_MESSAGES_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "trace_schema/io/byte_source.h"
#include "trace_schema/model/note.h"

// A Chakra file is a run of messages, each after its length as a base-128 number.

namespace commreplay::chakra {

inline constexpr uint64_t kMaxMessageBytes = uint64_t{16} << 20;

// Takes a length off the front of `bytes`. False if it has no whole one there.
bool TakeLength(std::string_view& bytes, uint64_t& length);

// Visits each message in turn. Errors give the byte offset. With `salvage`, a file that is cut
// short ends at its last whole message, with a note.
absl::Status ForEachMessage(ByteSource& source, bool salvage, Notes& notes,
                            absl::FunctionRef<absl::Status(std::string_view)> visit);

}  // namespace commreplay::chakra

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_MESSAGES_H_
