#ifndef COMMREPLAY_TRACE_SCHEMA_WRITERS_CHAKRA_EXPORT_H_
#define COMMREPLAY_TRACE_SCHEMA_WRITERS_CHAKRA_EXPORT_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Hands `write` a Chakra trace for each rank, "trace.<rank>.et", and then "comm_group.json".
// `workload` has been reconciled. What Chakra cannot hold goes into `notes`.
absl::Status ExportChakra(
    const Workload& workload,
    absl::FunctionRef<absl::Status(const std::string& file_name, std::string_view bytes)> write,
    Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_WRITERS_CHAKRA_EXPORT_H_
