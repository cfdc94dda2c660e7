#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_NEST_OPS_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_NEST_OPS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "trace_schema/model/rank_record.h"
#include "trace_schema/readers/pytorch/calls/fold_calls.h"

namespace commreplay::pytorch {

// The size of the group, where the lengths of lists or the ratio of the two sides show it.
std::optional<int64_t> EvidentGroupSize(const Nest& nest);

// All that the layers of a call say about its group.
GroupHint HintOf(const FoldedCall& call);

// Turns the layers of operations into Ops.
class OpBuilder {
 public:
  explicit OpBuilder(Notes& notes) : notes_(notes) {}

  // Adds one Op to `call`, or one for each tensor of a coalesced operation. A side that follows
  // only from the group's size is left 0 where that is unknown.
  absl::Status Append(const Nest& nest, const RecordedGroup& group, RecordedCall& call);

 private:
  absl::Status Finish(Op op, Splits splits, const RecordedGroup& group, RecordedCall& call);

  Notes& notes_;
  // By hash, so that equal splits are stored once.
  std::map<size_t, std::shared_ptr<const Splits>> known_splits_;
};

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_CALLS_NEST_OPS_H_
