#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_NOT_REPLAYED_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_NOT_REPLAYED_H_

#include <cstdint>
#include <optional>
#include <string>

#include "trace_schema/model/workload.h"

namespace commreplay {

// The total of one rank's OmittedCalls, in the steps that its program has.
struct NotReplayed {
  GlobalRank rank;
  int64_t calls = 0;
  // Absent if none of them has a time.
  std::optional<double> time_us;
};

// Of the rank with the most time, or else the most calls. Absent if nothing is left out.
std::optional<NotReplayed> MostNotReplayed(const Workload& workload);

// For messages: "73 calls of rank 0 (2.12 ms) through DeepEP".
std::string Describe(const Workload& workload, const NotReplayed& most);

// Says what share of its rank's communication that is, as a warning if the share matters. It
// replaces an earlier such note.
void NoteNotReplayed(Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_NOT_REPLAYED_H_
