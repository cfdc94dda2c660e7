#ifndef COMMREPLAY_REPLAY_ANALYSIS_MEASURED_RUN_H_
#define COMMREPLAY_REPLAY_ANALYSIS_MEASURED_RUN_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replay/analysis/figures.h"
#include "replay/analysis/machines/machines.h"
#include "trace_schema/transform/dimensions.h"

namespace commreplay {

// The times of a job's calls in one run, and where that ran. The job outlives it.
struct MeasuredRun {
  MeasuredRun(const Workload& job, const Matching& calls)
      : workload(job), matching(calls), dimensions(FindDimensions(job)) {}

  const Workload& workload;
  const Matching& matching;
  Dimensions dimensions;
  // By match.
  std::vector<std::optional<CallFigures>> calls;
  // By match, the transfer time in each iteration. Empty for a run of one pass.
  std::vector<std::span<const double>> samples_us;
  // By rank in the job. An unknown one is empty, and so is the list if all are.
  std::vector<std::string> hosts;
  // Empty unless all ranks that name one name this.
  std::string device;
  StatedMachine stated;
  // A recording has no times for its inferred ranks.
  bool is_recording = false;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_MEASURED_RUN_H_
