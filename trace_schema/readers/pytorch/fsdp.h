#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_FSDP_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_FSDP_H_

#include <string_view>

#include "trace_schema/model/op.h"

// No recorder of PyTorch shows the reduce op of an eager call, and NCCL names the kernel of every
// op after sum. But a trace does show where FSDP2 reduces gradients, and its default is known.
// FSDP1 and DDP divide in a kernel of their own, and sum.

namespace commreplay::pytorch {

// Whether an annotation is the one around FSDP2's reduce-scatter and HSDP's all-reduce.
bool IsFsdpReduction(std::string_view annotation);

// The same for a frame of a call's Python stack.
bool IsFsdpReductionFrame(std::string_view function, std::string_view file);

// For an operation inside such an annotation or frame. It keeps a reduce op that was recorded.
void AssumeFsdpReduceOp(Op& op);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_FSDP_H_
