#ifndef COMMREPLAY_REPLAY_SIMULATE_EXPOSURE_H_
#define COMMREPLAY_REPLAY_SIMULATE_EXPOSURE_H_

#include <vector>

#include "trace_schema/link/check/walk.h"

namespace commreplay {

// Means over a group's members, for a whole pass.
struct Exposure {
  // While a call of the group is in flight, waiting for late members included.
  double in_flight_us = 0;
  // The part of that in which the rank computes nothing: on its GPU, or for a CPU group on its
  // host.
  double exposed_us = 0;
};

// By group.
std::vector<Exposure> MeasureExposure(const Workload& workload, const Walk& finished);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_EXPOSURE_H_
