#ifndef COMMREPLAY_REPLAY_ANALYSIS_BREAKDOWN_H_
#define COMMREPLAY_REPLAY_ANALYSIS_BREAKDOWN_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "replay/analysis/measured_run.h"
#include "trace_schema/link/check/walk.h"

// Says where a step goes.

namespace commreplay {

// When all parts of a run took place, on the walk's clock.
struct RunTimes {
  // It has finished, and gives the times of the gaps.
  const Walk& walk;
  TimeOfCall time_of;
  // By index into Workload::ranks, as Walk::SpansOfSteps. Empty for a rank without times.
  absl::FunctionRef<std::vector<TimeSpan>(int32_t)> steps_of;
};

// Walks the graph with each call ending when it was measured to. That places the gaps, which no run
// times.
Walk WalkAsMeasured(const MeasuredRun& run, double host_cut, TimeOfCall time_of);

// Without `times`, the step is not divided into its parts.
StepBreakdown BreakDownStep(const MeasuredRun& run, const StepAverage& average,
                            const RunTimes* times);

// Sums origins that differ only in the numbers of layers or modules, as "model.layers.*".
std::vector<CallsInStep> MergeLayers(const std::vector<CallsInStep>& origins);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_BREAKDOWN_H_
