#ifndef COMMREPLAY_REPLAY_ANALYSIS_CAVEATS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_CAVEATS_H_

#include "replay/analysis/result.h"

namespace commreplay {

// A call within this many times the cost of timing it is flagged.
inline constexpr double kTimingFloorFactor = 5;

RecordedSetup RecordedSetupOf(const Workload& workload);

// The ways in which the replay's machine, pace or timer limit its comparison with the recording.
Notes Caveats(const Workload& workload, const Result& result);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_CAVEATS_H_
