#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_EXECUTION_TRACE_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_EXECUTION_TRACE_H_

#include <memory>

#include "trace_schema/readers/format.h"

namespace commreplay::pytorch {

// Reads PyTorch's execution traces of every schema, and those that Chakra's linker has added times
// and kernels to.
std::unique_ptr<JsonReader> NewExecutionTraceReader();

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_EXECUTION_TRACE_EXECUTION_TRACE_H_
