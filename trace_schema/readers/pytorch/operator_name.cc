#include "trace_schema/readers/pytorch/operator_name.h"

#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/kineto/name_memo.h"

namespace commreplay::pytorch {
namespace {

OperatorName Describe(std::string_view name) {
  const uint32_t hash = NameHash(name);
  return {.hash = hash,
          .is_layer = IsLayerName(name),
          .access = AccessOf(name, hash),
          .step_number = StepNumberOf(name),
          .bypass = name.starts_with("aten::") ? std::nullopt : BypassOf(name)};
}

}  // namespace

const OperatorName& DescribeOperator(std::string_view name) {
  thread_local NameMemo<OperatorName> memo(Describe);
  return memo.Of(name);
}

}  // namespace commreplay::pytorch
