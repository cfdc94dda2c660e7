#ifndef COMMREPLAY_REPLAY_SIMULATE_EXPOSURE_H_
#define COMMREPLAY_REPLAY_SIMULATE_EXPOSURE_H_

#include <vector>

#include "replay/result/prediction.h"
#include "trace_schema/link/check/walk.h"

namespace commreplay {

// By group.
std::vector<Exposure> MeasureExposure(const Workload& workload, const Walk& finished);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_EXPOSURE_H_
