#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RULE_ROUNDS_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RULE_ROUNDS_H_

#include <cstdint>
#include <vector>

#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/experiment/trials/trials.h"

namespace commreplay {

// For a launch that switches between the sets of rules that its Round has. Its iterations come in
// rounds of their own, which have one under each set.

// Makes each iteration of `run` such a round, in an order that follows from `seed`.
void ScheduleRuleSets(const Round& round, uint64_t seed, RunOptions& run);

// The timings as they would be had the launch run only its iterations under `set`.
std::vector<RankTimings> TimingsUnder(int32_t set, const RunOptions& run,
                                      const std::vector<RankTimings>& timings);

// For each set. `round` has its job and plan.
std::vector<RuleSetTimes> TimesOfRuleSets(const Round& round, const RunOptions& run,
                                          const std::vector<RankTimings>& timings);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_RULE_ROUNDS_H_
