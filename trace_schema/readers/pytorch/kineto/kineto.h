#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_H_

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include "trace_schema/io/json/view.h"
#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/format.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"
#include "trace_schema/readers/pytorch/calls/layer.h"

namespace commreplay::pytorch {

// Reads the traces of PyTorch's profiler, from CUDA, ROCm or the CPU alone.
std::unique_ptr<JsonReader> NewKinetoReader();

// The layer that a profile's host event stands for, without its place. Every one of `args` is
// optional: which are there depends on the release and on `record_shapes`.
std::optional<Layer> KinetoLayer(std::string_view name, JsonView args);

// The record that PyTorch's annotation of a kernel or copy in a CUDA graph stands for.
std::optional<Layer> KernelAnnotation(JsonView args);

// Gives each of gloo's timed annotations to its call as `work`. A send or receive also gets its
// wait, because its annotation lasts until that returns. `operators` is sorted by start.
void AttachHostSpans(FoldedTrace& trace, const PackedList<HostOperator>& operators, Notes& notes);

struct Observations;

// Gives gloo's collectives that have no wait their `idle_since`, and ends the `work` of each no
// later than the wait for it. The operators in `seen` are sorted by start.
void InferHostWaits(std::vector<FoldedCall>& calls, const Observations& seen, Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_KINETO_H_
