#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_MATCH_WAITS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_MATCH_WAITS_H_

#include <span>

#include "trace_schema/readers/pytorch/calls/fold_calls.h"

namespace commreplay::pytorch {

// Gives each call its first wait. A wait for a call made before the recording is ignored.
// `device_ops` decide between calls where a wait does not say which it is for.
void MatchWaits(FoldedTrace& trace, std::span<const DeviceOp> device_ops, Notes& notes);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_MATCH_WAITS_H_
