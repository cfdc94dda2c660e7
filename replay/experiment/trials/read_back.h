#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_READ_BACK_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_READ_BACK_H_

#include <span>

#include "absl/status/statusor.h"
#include "replay/engine/rank_timings.h"
#include "replay/experiment/trials/variant_resolver.h"

namespace commreplay {

// An error unless every rank had the variant's variables and loaded its library, since the timings
// would then be of something else. The notes name what reached the ranks in vain.
absl::StatusOr<Notes> ReadBackVariant(const Variant& variant, const ResolvedVariant& resolved,
                                      std::span<const RankTimings> ranks);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_READ_BACK_H_
