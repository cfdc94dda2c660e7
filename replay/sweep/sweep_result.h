#ifndef COMMREPLAY_REPLAY_SWEEP_SWEEP_RESULT_H_
#define COMMREPLAY_REPLAY_SWEEP_SWEEP_RESULT_H_

#include <optional>
#include <string>
#include <vector>

#include "replay/analysis/result.h"
#include "replay/sweep/sweep_job.h"

namespace commreplay {

// Percentiles are interpolated between the sorted samples.
struct Spread {
  double min = 0;
  double p50 = 0;
  double p75 = 0;
  double p95 = 0;
  double max = 0;
};

struct RowResult {
  SweepRow row;
  bool uneven = false;
  // See CallClass::bus_size.
  Bytes bus_size;
  // One for each burst of each group: the time that its slowest member took for a call.
  std::vector<double> samples_us;
  Spread time_us;
  // Over all members and bursts, which is how nccl-tests averages.
  double mean_us = 0;
  // Of one group, at the median time.
  std::optional<Bandwidth> bandwidth;
  std::vector<AlgorithmChoice> choices;
};

struct SweepResult {
  SweepSettings settings;
  RunOptions options;
  std::vector<Group> groups;
  std::vector<RowResult> rows;
  std::vector<RankEnvironment> ranks;
  std::optional<bool> verified;
  std::vector<std::string> wrong_outputs;
  Notes notes;
};

// A blocking call takes its own duration. Where calls are pipelined or not timed, a burst runs from
// the end of its barrier to the end of its last call. Neither compares the clocks of two ranks.
SweepResult AnalyseSweep(const SweepJob& job, const RunOptions& options,
                         std::vector<RankTimings> timings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SWEEP_SWEEP_RESULT_H_
