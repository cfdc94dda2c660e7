#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_SUBSTITUTION_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_SUBSTITUTION_H_

#include <cstddef>
#include <span>

#include "replay/backends/nccl/settings/nccl_release.h"
#include "trace_schema/model/note.h"
#include "trace_schema/model/op.h"

namespace commreplay {

// The same on all ranks.
struct Abilities {
  NcclFeatures nccl;
  // Of the job's oldest GPU.
  int lowest_capability = 0;
};

// The type and reduce op that NCCL is given for an operation: its own where NCCL has them, and
// otherwise ones that move the same bytes.
struct Substitution {
  DataType type = DataType::kUint8;
  ReduceOp reduce_op = ReduceOp::kSum;
};

Substitution ChooseSubstitution(const Op& op, const Abilities& abilities);
// Adds nothing where `op` runs as it is.
void NoteSubstitution(const Op& op, const Abilities& abilities, Notes& notes);

// For verification. These rewrite an input of `op` so that the substitute computes with the same
// numbers, and the substitute's output into what `op` would have given.
void ToSubstitute(const Op& op, Substitution substitution, std::span<std::byte> input);
void FromSubstitute(const Op& op, Substitution substitution, int group_size,
                    std::span<std::byte> output);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_CALLS_SUBSTITUTION_H_
