#ifndef COMMREPLAY_TRACE_SCHEMA_WRITERS_WRITERS_H_
#define COMMREPLAY_TRACE_SCHEMA_WRITERS_WRITERS_H_

#include <string>
#include <string_view>
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "trace_schema/model/workload.h"

// A workload in the formats of other tools.

namespace commreplay {

// Hands `write` a Chakra trace for each rank, "trace.<rank>.et", and then "comm_group.json".
// `workload` has been reconciled. What Chakra cannot hold goes into `notes`.
absl::Status ExportChakra(
    const Workload& workload,
    absl::FunctionRef<absl::Status(const std::string& file_name, std::string_view bytes)> write,
    Notes& notes);

// One rank of a generated workload as a PyTorch execution trace of an NCCL job, labelled as
// generated. It holds the calls, waits and steps; the format has no place for gaps.
std::string GeneratedExecutionTrace(const Workload& workload, const RankTrace& trace);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_WRITERS_WRITERS_H_
