#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_H_

#include <memory>

#include "trace_schema/readers/format.h"

namespace commreplay::pytorch {

// Reads the traces of PyTorch's profiler, from CUDA, ROCm or the CPU alone.
std::unique_ptr<JsonReader> NewKinetoReader();

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_H_
