#ifndef COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BISECT_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BISECT_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "replay/experiment/regress/contest.h"

namespace commreplay {

struct Bisection {
  // Of the releases that were tried, in their order.
  std::vector<Outcome> outcomes;
  // The first slow release is one of these, which are in order. The last is known to be slower; the
  // others had no verdict. Empty if no release was found to be slower.
  std::vector<Variant> suspects;
};

// Finds the first of `releases` that is slower than `baseline`, given that those after it are too.
// The newest is tried first. One without a verdict is stepped around. The error rate is for all
// the steps together.
absl::StatusOr<Bisection> Bisect(Trials& trials, const Variant& baseline,
                                 std::span<const Variant> releases, const ContestRule& rule,
                                 bool verify);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_REGRESS_BISECT_H_
