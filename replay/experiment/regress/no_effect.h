#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_NO_EFFECT_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_NO_EFFECT_H_

#include "absl/status/status.h"
#include "replay/result/experiment/trial.h"

// A candidate that runs just as the baseline does would pass for a change that does no harm. These
// refuse one, unless both sides were given the same settings, which asks for just that.

namespace commreplay {

struct ResolvedVariant;

// By what this host can tell before a launch.
absl::Status CheckCanHaveEffect(const Variant& baseline, const ResolvedVariant& of_baseline,
                                const Variant& candidate, const ResolvedVariant& of_candidate);

// By what the ranks of one round reported.
absl::Status CheckHadEffect(const Variant& baseline, const Measurement& of_baseline,
                            const Variant& candidate, const Measurement& of_candidate);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_NO_EFFECT_H_
