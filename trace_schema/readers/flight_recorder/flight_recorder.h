#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_FLIGHT_RECORDER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_FLIGHT_RECORDER_H_

#include <memory>
#include <string_view>

#include "trace_schema/readers/format.h"

// PyTorch's flight recorder dumps.
//
// A dump has no timeline. A call's `issue.time` is the instant of its entry. Its `work` has only a
// length.

namespace commreplay::flight_recorder {

inline constexpr std::string_view kFormatName = "flight recorder dump";

std::unique_ptr<JsonReader> NewJsonDumpReader();
StreamFormat PickledDumpFormat();

}  // namespace commreplay::flight_recorder

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_FLIGHT_RECORDER_FLIGHT_RECORDER_H_
