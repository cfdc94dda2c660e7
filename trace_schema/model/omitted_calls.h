#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_OMITTED_CALLS_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_OMITTED_CALLS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "trace_schema/model/units.h"

namespace commreplay {

// Communication of one family, in one step of one rank, that the trace shows and a replay leaves
// out. In the graph its time counts as compute.
struct OmittedCalls {
  // In words that follow "communication through", such as "DeepEP". Never a text from the trace.
  std::string family;
  // As Step::number.
  std::optional<int64_t> step_number;
  int64_t calls = 0;
  // Absent if the trace has no times for them.
  std::optional<Nanos> time;

  friend bool operator==(const OmittedCalls&, const OmittedCalls&) = default;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_OMITTED_CALLS_H_
