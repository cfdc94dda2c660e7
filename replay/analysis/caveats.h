#ifndef COMMREPLAY_REPLAY_ANALYSIS_CAVEATS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_CAVEATS_H_

#include "replay/result/result.h"

namespace commreplay {

// A call within this many times the cost of timing it is flagged.
inline constexpr double kTimingFloorFactor = 5;

RecordedSetup RecordedSetupOf(const Workload& workload);

// Whether the job is no longer the recorded one. Whole steps of a recording are a recording still.
bool IsTransformed(const Workload& workload);

// For any result, a sweep's too. Each adds its note only where it is true of the rank.
void NoteMocks(const RankEnvironment& rank, Notes& notes);
void NoteOversubscription(const RankEnvironment& rank, Notes& notes);

// The ways in which the replay's machine, pace or timer limit its comparison with the recording.
Notes Caveats(const Workload& workload, const Result& result);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_CAVEATS_H_
