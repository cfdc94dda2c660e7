#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_HOST_SPANS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_HOST_SPANS_H_

#include <span>

#include "trace_schema/readers/file_record.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"

namespace commreplay::pytorch {

// Gives each of gloo's timed annotations to its call as `work`. A send or receive also gets its
// wait, because its annotation lasts until that returns, and any other call its `idle_since`.
// `operators` is sorted by start.
void AttachHostSpans(FoldedTrace& trace, std::span<const HostOperator> operators, Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_KINETO_HOST_SPANS_H_
