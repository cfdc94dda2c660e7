#ifndef COMMREPLAY_REPLAY_SIMULATE_COST_FILES_H_
#define COMMREPLAY_REPLAY_SIMULATE_COST_FILES_H_

#include <string>

#include "absl/status/statusor.h"
#include "replay/simulate/cluster_costs.h"
#include "replay/simulate/measured_costs.h"

// docs/predict.md describes both files.

namespace commreplay {

// `path` may also be the name of a preset.
absl::StatusOr<Cluster> ReadCluster(const std::string& path);

// From the result of a replay, a sweep, or the output of nccl-tests.
absl::StatusOr<Calibration> ReadCalibration(const std::string& path);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_COST_FILES_H_
