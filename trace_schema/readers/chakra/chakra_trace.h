#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_CHAKRA_TRACE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_CHAKRA_TRACE_H_

#include <string_view>

#include "trace_schema/readers/format.h"

namespace commreplay::chakra {

inline constexpr std::string_view kTraceFormat = "Chakra trace";

// One rank's graph in Chakra's protobuf form.
StreamFormat TraceFormat();

}  // namespace commreplay::chakra

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_CHAKRA_CHAKRA_TRACE_H_
