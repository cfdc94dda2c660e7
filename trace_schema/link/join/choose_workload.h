#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_CHOOSE_WORKLOAD_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_CHOOSE_WORKLOAD_H_

#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "trace_schema/readers/file_record.h"

namespace commreplay {

// The index of the workload file to use, if any. One that merely lies in a folder of traces is
// skipped with a note. `paths` is what the user gave.
absl::StatusOr<std::optional<size_t>> ChooseWorkloadFile(std::span<const FileSummary> files,
                                                         std::span<const std::string> paths,
                                                         Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_CHOOSE_WORKLOAD_H_
