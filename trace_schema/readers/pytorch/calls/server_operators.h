#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_SERVER_OPERATORS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_SERVER_OPERATORS_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/pytorch/calls/decode_layer.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"

// vLLM and SGLang wrap a collective in an operator of their own. Inside it they call PyTorch, a
// custom kernel, or NCCL through their own binding, which leaves nothing but the kernel.

namespace commreplay::pytorch {

bool IsServerOperator(std::string_view name);

// `name` is one of those.
Layer DecodeServerOperator(std::string_view name, std::span<const Argument> inputs);

// Finds the groups of calls through a binding, which has a communicator of its own for each.
class BindingGroups {
 public:
  // `declared` is in the order of creation.
  BindingGroups(std::vector<RecordedGroup> declared, const std::vector<FoldedCall>& calls);

  // `hint` is what the operator shows.
  GroupHint Complete(const GroupHint& hint, Notes& notes) const;

 private:
  const RecordedGroup* Choose(const GroupHint& hint, Notes& notes) const;

  // Those on GPUs with several members.
  std::vector<RecordedGroup> groups_;
  // The group on which the server's operators call PyTorch, if they do so on just one.
  std::optional<std::string> wrapped_;
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_SERVER_OPERATORS_H_
