#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_CHAKRA_TRACE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_CHAKRA_TRACE_H_

#include <memory>
#include <string_view>
#include "trace_schema/readers/format.h"

namespace commreplay::chakra {

inline constexpr std::string_view kTraceFormat = "Chakra trace";

// One rank's graph in Chakra's protobuf form.
StreamFormat TraceFormat();

inline constexpr std::string_view kGroupFileFormat = "Chakra group file";

// An object that maps each group's name to its members. The names must be numbers or hashes, as
// PyTorch's are, unless the file's own name has "group" in it.
std::unique_ptr<JsonReader> NewGroupFileReader(std::string_view file_name);

}  // namespace commreplay::chakra

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_CHAKRA_TRACE_H_
