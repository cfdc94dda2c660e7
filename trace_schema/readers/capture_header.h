#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_CAPTURE_HEADER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_CAPTURE_HEADER_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/units.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

// The key that the capture package puts first in each of its files.
inline constexpr std::string_view kCaptureHeaderKey = "commreplay_capture";

struct CaptureHeader {
  // The fields `recording`, `rank` and `world_size`.
  FileSummary summary;
  CapturedSteps steps;
  // The mean of the steps that were timed with no recorder running, stray long ones left out.
  std::optional<Nanos> unrecorded_step;
  // The steps in a cycle of gradient accumulation.
  int64_t cycle = 1;
  std::map<std::string, std::string> environment;

  void ApplyTo(FileRecord& file) const;
};

absl::StatusOr<CaptureHeader> ReadCaptureHeader(JsonView value);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_CAPTURE_HEADER_H_
