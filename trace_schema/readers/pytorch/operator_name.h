#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_OPERATOR_NAME_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_OPERATOR_NAME_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::pytorch {

// All that the name of a host operator shows.
struct OperatorName {
  uint32_t hash = 0;
  bool is_layer = false;
  Access access = Access::kNone;
  std::optional<int64_t> step_number;
  // As from BypassOf.
  std::optional<std::string_view> bypass;
};

// Lasts until this thread's next call.
const OperatorName& DescribeOperator(std::string_view name);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_OPERATOR_NAME_H_
