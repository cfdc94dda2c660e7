#include "trace_schema/readers/pytorch/fsdp.h"

namespace commreplay::pytorch {

// The module's name follows.
bool IsFsdpReduction(std::string_view annotation) {
  return annotation.starts_with("FSDP::post_backward_reduce");
}

bool IsFsdpReductionFrame(std::string_view function, std::string_view file) {
  return function == "foreach_reduce" && file.ends_with("_fsdp_collectives.py");
}

void AssumeFsdpReduceOp(Op& op) {
  // Any other type might overflow, so FSDP2 divides it before and after a sum.
  const bool averages = op.type == DataType::kFloat32 || op.type == DataType::kBfloat16;
  if (averages && Info(op.kind).reduces && op.reduce_op_assumed) op.reduce_op = ReduceOp::kAverage;
}

}  // namespace commreplay::pytorch
