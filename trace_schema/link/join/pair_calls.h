#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_PAIR_CALLS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_PAIR_CALLS_H_

#include <cstdint>
#include <vector>

#include "trace_schema/readers/file_record.h"

namespace commreplay {

struct CallPairing {
  // For each call of the execution trace, its index in the profile or kNoIndex. Empty if the two
  // have no calls in common.
  std::vector<int32_t> partners;
  // Both hold the very same operators, with the same ids.
  bool by_id = false;
};

// Pairs calls by their ids; or else by their order in the steps that both recorded; or else by
// finding the one recording's calls in the other. Paired calls agree in kind and size.
CallPairing PairCalls(const FileRecord& trace, const FileRecord& profile);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_JOIN_PAIR_CALLS_H_
