#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_EXPLORE_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_EXPLORE_H_

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/experiment/trials/trials.h"
#include "replay/experiment/tune/libraries/choices.h"

namespace commreplay {

// The most that Explore takes, unless one fails.
inline constexpr int32_t kLaunchesToExplore = 3;

struct ExploreOptions {
  std::filesystem::path plugin;
  // Of the job's collectives on NCCL.
  std::set<CollectiveShape> shapes;
  ChoiceLimits limits;
  // Calls then take the GPU from the gaps, so the fastest call may not give the shortest step.
  bool gaps_are_loads = false;
};

struct Explored {
  Exploration exploration;
  // Empty if NCCL's own choices are as good as any.
  std::vector<TunerRule> rules;
};

// The shapes for which a rule can be written.
std::set<CollectiveShape> ShapesOf(const Measurement& measurement);

// Finds the best algorithm, protocol and channels for each shape under the settings of `base`, with
// launches that switch between sets of rules. The first tries each algorithm and protocol, the
// second the channels of the best of those, and the third whole sets, by their step.
absl::StatusOr<Explored> Explore(const Variant& base, const TunedLibrary& library,
                                 const ExploreOptions& options, Trials& trials);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_LIBRARIES_EXPLORE_H_
