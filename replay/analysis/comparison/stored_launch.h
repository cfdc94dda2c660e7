#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_LAUNCH_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_LAUNCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/comparison/environment.h"
#include "replay/analysis/comparison/measurement.h"

namespace commreplay {

class JsonView;

// What a stored result of `replay` or `bench` says. For a sweep, each row is a class, and the
// geometric mean of the rows stands for the step.
struct StoredLaunch {
  std::string path;
  bool is_sweep = false;
  int32_t world_size = 0;
  Measurement measurement;
  // For each class of the measurement, its time in each iteration.
  std::vector<std::vector<double>> class_samples_us;
  // What ran. Launches can be compared only if these agree.
  NamedValues workload;
};

// `root` is a document of `replay` or `bench`. Errors do not name the file.
absl::StatusOr<StoredLaunch> DecodeLaunch(JsonView root);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_LAUNCH_H_
