#ifndef COMMREPLAY_REPLAY_SIMULATE_PREDICTION_H_
#define COMMREPLAY_REPLAY_SIMULATE_PREDICTION_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "replay/analysis/inspection.h"
#include "replay/simulate/costs.h"
#include "replay/simulate/critical_path.h"
#include "replay/simulate/exposure.h"

namespace commreplay {

struct GroupPrediction {
  Group group;
  // Into Workload::groups.
  int32_t index = 0;
  int64_t calls = 0;
  double transfer_us = 0;
  Exposure exposure;
  double on_critical_path_us = 0;
};

struct PathStretch {
  PathSegment segment;
  // For a transfer.
  std::string call;
};

// Times are for one pass over the trace, except those of steps.
struct Prediction {
  int32_t world_size = 0;
  int64_t matched_calls = 0;
  double transfer_scale = 1;
  std::optional<Totals> recorded;
  // Whether the recorded transfer time is that of all calls.
  bool all_calls_recorded = false;
  Totals predicted;
  // With calls that take no time: the most that any tuning could win.
  double free_step_us = 0;
  std::map<std::optional<int64_t>, double> recorded_steps;
  std::map<std::optional<int64_t>, double> predicted_steps;
  // Those with calls, the most exposed first.
  std::vector<GroupPrediction> groups;
  std::vector<LateRank> late_ranks;
  std::vector<PathStretch> critical_path;
  // Calls, classes, ranks and all-to-alls, whose `replayed` figures are the predicted ones and
  // whose groups index `groups`. Absent, with a note, for a very large job.
  std::optional<Result> detail;
  Notes notes;
};

Prediction Predict(const CheckedJob& job, const RecordedFigures& recorded, CostModel& costs,
                   double transfer_scale);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_PREDICTION_H_
