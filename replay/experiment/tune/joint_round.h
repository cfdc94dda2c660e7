#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_JOINT_ROUND_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_JOINT_ROUND_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/trials/trials.h"
#include "replay/experiment/tune/space.h"

namespace commreplay {

// Most variables do nothing for most jobs, and each launch can show that of many at once.

// A few points that between them have every level, each with one of as many factors as go together.
std::vector<Point> JointPoints(Space& space);

struct JointOutcome {
  int32_t trials = 0;
  // Without the levels of the points whose step was that of the default. Those are left out.
  SpaceDesign remaining;
};

inline constexpr char kJointStage[] = "joint";

// A round of those points and the default, and a few more for those that stay in doubt. A point
// that gains `threshold` is dropped only if all those rounds cannot tell the gain from the noise.
absl::StatusOr<JointOutcome> TryJointly(Space& space, double threshold, Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_JOINT_ROUND_H_
