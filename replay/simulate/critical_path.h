#ifndef COMMREPLAY_REPLAY_SIMULATE_CRITICAL_PATH_H_
#define COMMREPLAY_REPLAY_SIMULATE_CRITICAL_PATH_H_

#include <cstdint>
#include <vector>

#include "trace_schema/link/check/walk.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// A stretch of the chain of work that decides when the job ends.
struct PathSegment {
  enum class Work : uint8_t { kLateStart, kHost, kDevice, kTransfer };

  Work work = Work::kHost;
  GlobalRank rank;
  TimeSpan span;
  // For a transfer, the index of the rank's call.
  int32_t call = kNoIndex;
};

// "late start", "host", "device" or "transfer".
std::string_view Name(PathSegment::Work work);

// In the order of time and without holes, from the earliest rank's start to the last end.
std::vector<PathSegment> FindCriticalPath(const CheckedJob& job, const Walk& finished);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_CRITICAL_PATH_H_
