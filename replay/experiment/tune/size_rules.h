#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SIZE_RULES_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SIZE_RULES_H_

#include <span>
#include <vector>

#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/experiment/trials/trials.h"
#include "replay/experiment/tune/scoreboard.h"

namespace commreplay {

// A rule for each size, kind and shape of group at which the search saw another algorithm or
// protocol clearly beat the default's choice. Only points that set nothing but NCCL_ALGO and
// NCCL_PROTO are evidence, since any other setting could be the cause.
std::vector<TunerRule> DeriveSizeRules(std::span<const Standing> ranking,
                                       std::span<const Trial> history);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TUNE_SIZE_RULES_H_
