#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_DIALECT_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_DIALECT_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace_schema/readers/pytorch/calls/layer.h"

// Tells PyTorch's back ends apart by what they write, and gives their records one meaning.

namespace commreplay::pytorch {

// What a record reports apart from its tensors.
struct RecordFacts {
  std::string_view name;
  std::string_view type_name;
  std::optional<int64_t> input;
  std::optional<int64_t> output;
  // One of its two lists of splits has entries, be it shortened or not.
  bool lists_sizes = false;
  // The format shows the group's description wherever the record has one.
  bool shows_description = false;
};

// Sets the dialect of a record or a wait, and fills the sides that have no tensors. Call it once
// the group, the rank and the splits are known.
void SettleRecord(RecordFacts facts, Layer& record);

// `nccl-lazy` gives a pair of ranks a communicator for their single sends and receives.
struct PairName {
  std::string_view parent;
  RankPair ranks;
};

// From "<parent>/p2p-<low>-<high>-<attempt>".
std::optional<PairName> ParsePairName(std::string_view name);

}  // namespace commreplay::pytorch

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_PYTORCH_DIALECT_H_
