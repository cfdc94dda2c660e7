#ifndef COMMREPLAY_REPLAY_SIMULATE_CRITICAL_PATH_H_
#define COMMREPLAY_REPLAY_SIMULATE_CRITICAL_PATH_H_

#include <cstdint>
#include <vector>

#include "replay/result/prediction.h"
#include "trace_schema/link/check/walk.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// In the order of time and without holes, from the earliest rank's start to the last end.
std::vector<PathSegment> FindCriticalPath(const CheckedJob& job, const Walk& finished);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_CRITICAL_PATH_H_
