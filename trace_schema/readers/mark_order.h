#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_MARK_ORDER_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_MARK_ORDER_H_

#include <vector>

#include "trace_schema/model/rank_record.h"

namespace commreplay {

// Gives all marks of `calls`, which must have times, positions in the order of those times, and
// sorts the calls by them. Calls that were in order of time stay where they are.
void OrderMarksByTime(std::vector<RecordedCall>& calls);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_MARK_ORDER_H_
