#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_NAMES_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_NAMES_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>
#include "trace_schema/model/data_type.h"
#include "trace_schema/model/kind.h"
#include "trace_schema/readers/pytorch/bypasses.h"
#include "trace_schema/readers/pytorch/scopes.h"

// PyTorch's words for things, in all the spellings that its recorders use.

namespace commreplay::pytorch {

// From "allreduce", "all_reduce", "_allgather_base", "all_to_allv" and so on.
std::optional<Kind> KindOf(std::string_view name);

// From "float", "c10::BFloat16", "Long" and so on.
std::optional<DataType> DataTypeOf(std::string_view name);

std::optional<ReduceOp> ReduceOpOf(std::string_view name);

// The number in "ProfilerStep#12".
std::optional<int64_t> StepNumberOf(std::string_view name);

// Equal in all processes of one build.
uint32_t NameHash(std::string_view name);

// What an operator does with the contents of its tensors.
enum class Access : uint8_t {
  kNone,       // A view, a query of shapes, or no operator at all.
  kAllocates,  // Takes no more than a shape from its inputs.
  kComputes,
};
Access AccessOf(std::string_view name, uint32_t name_hash);

bool IsNcclKernel(std::string_view name);

// The collective in the name of an NCCL kernel, which may well run another.
std::optional<Kind> KindInKernelName(std::string_view name);

// A list written as text: "[1, 2, 3]", or shortened to "[1, 2, ...]" or "[1, 2, ..., 9]".
struct TextList {
  // Those before the dots.
  std::vector<int64_t> values;
  bool shortened = false;
  // The one after the dots.
  std::optional<int64_t> last;
};
std::optional<TextList> ParseTextList(std::string_view text);

std::optional<int64_t> ParseInteger(std::string_view text);

// What shows the steps of a recording that lacks "ProfilerStep#".
enum class StepSign : uint8_t {
  kServerIteration,  // An inference server's annotation of one iteration.
  kUpdate,           // Optimizer.step.
  kBackward,         // One node of a backward pass.
};

// All that the name of a host operator shows.
struct OperatorName {
  uint32_t hash = 0;
  bool is_layer = false;
  Access access = Access::kNone;
  std::optional<int64_t> step_number;
  std::optional<StepSign> step_sign;
  std::optional<Bypass> bypass;
  // It computes as well.
  bool is_fused_bypass = false;
  // Whatever its category, it shows where the calls inside it come from.
  std::optional<ScopeSort> scope;
  // It does so if it is an annotation.
  bool may_be_origin = false;
};

// Lasts until this thread's next call.
const OperatorName& DescribeOperator(std::string_view name);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_NAMES_H_
