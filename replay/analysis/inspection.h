#ifndef COMMREPLAY_REPLAY_ANALYSIS_INSPECTION_H_
#define COMMREPLAY_REPLAY_ANALYSIS_INSPECTION_H_

#include "replay/analysis/figures.h"
#include "replay/analysis/machines/machines.h"
#include "replay/result/inspection.h"
#include "trace_schema/link/match/trim.h"

namespace commreplay {

// What a workload holds, untrimmed. Times come from the calls that the ranks have in common.
Inspection Inspect(const Workload& workload, const TrimOptions& options,
                   const StatedMachine& stated = {});

Inspection InspectNcclTests(std::vector<NcclTestsRun> runs, Notes notes,
                            const StatedMachine& stated);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_INSPECTION_H_
