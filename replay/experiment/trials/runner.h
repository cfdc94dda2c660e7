#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RUNNER_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RUNNER_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/experiment/trials/trials.h"
#include "replay/result/experiment/journal.h"
#include "trace_schema/model/units.h"

namespace commreplay {

class VariantResolver;

struct RunnerOptions {
  // For all trials together, and for each.
  std::optional<Nanos> budget;
  std::optional<Nanos> trial_limit;
  // Printed if a signal ends the process.
  std::string how_to_resume;
};

// Runs each trial as a launch of its own. The references outlive the result. The journal has a
// heading, and every host can reach its folder.
std::unique_ptr<Trials> NewRunner(const CheckedJob& job, const JobPlan& plan,
                                  VariantResolver& resolver, std::unique_ptr<Journal> journal,
                                  RunnerOptions options);

// The numbers from 0 to `count` - 1 in the order of their launches: a uniform draw of its own for
// each seed, stage and round.
std::vector<size_t> LaunchOrder(uint64_t seed, const Round& round, size_t count);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RUNNER_H_
