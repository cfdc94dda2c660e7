#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_VALIDATE_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_VALIDATE_H_

#include "absl/status/status.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// Checks the limits, and all that the comments on the types promise. It compares no rank with
// another. For a workload that linking did not make.
absl::Status Validate(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_VALIDATE_H_
