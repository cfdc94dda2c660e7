#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RUNNER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RUNNER_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/experiment/trials/trial_store.h"
#include "replay/experiment/trials/trials.h"
#include "trace_schema/model/units.h"

namespace commreplay {

class VariantResolver;

// What the ranks of all trials print, in the experiment's folder.
inline constexpr std::string_view kTrialLogName = "trials.log";

struct RunnerOptions {
  // It exists, and every host can reach it.
  std::filesystem::path folder;
  uint64_t seed = 0;
  // For all trials together, and for each.
  std::optional<Nanos> budget;
  std::optional<Nanos> trial_limit;
  // Printed if a signal ends the process.
  std::string how_to_resume;
};

// Runs each trial as a launch of its own. The references outlive the result.
std::unique_ptr<Trials> NewRunner(const CheckedJob& job, const JobPlan& plan,
                                  VariantResolver& resolver, std::unique_ptr<TrialStore> store,
                                  RunnerOptions options);

// The numbers from 0 to `count` - 1 in the order of their launches: a uniform draw of its own for
// each seed, stage and round.
std::vector<size_t> LaunchOrder(uint64_t seed, const Round& round, size_t count);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RUNNER_H_
