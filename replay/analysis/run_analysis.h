#ifndef COMMREPLAY_REPLAY_ANALYSIS_RUN_ANALYSIS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_RUN_ANALYSIS_H_

#include <optional>
#include <span>

#include "replay/analysis/breakdown.h"
#include "replay/analysis/machines/machines.h"
#include "trace_schema/link/checked_job.h"

namespace commreplay {

// Of a reconciled workload that has no deadlock. These add their warnings to `notes`.
RunAnalysis AnalyseRecording(const Workload& workload, const Matching& matching,
                             const RecordedFigures& recorded, Notes& notes,
                             const StatedMachine& stated = {});

// `result` has its calls, ranks and iterations. `middle` has the times of its MedianIteration, by
// rank and in the trace's order. Absent if calls were not timed.
std::optional<RunAnalysis> AnalyseReplay(const CheckedJob& job, const Result& result,
                                         std::span<const PassTimings> middle, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_RUN_ANALYSIS_H_
