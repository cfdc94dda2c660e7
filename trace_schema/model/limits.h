#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_LIMITS_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_LIMITS_H_

#include <cstdint>

#include "trace_schema/model/units.h"

namespace commreplay {

// Limits on a job, far above any real one. They keep damaged input from overflowing arithmetic or
// exhausting memory.

inline constexpr int32_t kMaxRanks = 1 << 20;
inline constexpr int64_t kMaxCallsPerRank = 1 << 24;
// Of the ranks that a workload holds, which are fewer once it is folded.
inline constexpr int64_t kMaxCallsPerJob = 1 << 27;
// Either side of one operation: 1 TiB.
inline constexpr Bytes kMaxOpBytes{int64_t{1} << 40};
// Any recorded duration, and the length of one rank's recording.
inline constexpr Nanos kMaxDuration = std::chrono::hours(24 * 30);

// Past these a job is large: it is folded where it can be, and a prediction keeps no single calls.
inline constexpr int32_t kMostDetailedRanks = 4096;
inline constexpr int64_t kMostDetailedMemberCalls = 1'500'000;

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_LIMITS_H_
