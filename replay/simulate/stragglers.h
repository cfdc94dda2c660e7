#ifndef COMMREPLAY_REPLAY_SIMULATE_STRAGGLERS_H_
#define COMMREPLAY_REPLAY_SIMULATE_STRAGGLERS_H_

#include <vector>

#include "replay/result/prediction.h"
#include "replay/simulate/basis.h"

namespace commreplay {

// For Prediction::stragglers. A rank's peers are the recorded ranks that make the same kinds of
// calls in the same order, on the same dimensions. `prediction` has its step and its scale.
std::vector<StragglerPrice> PriceStragglers(const CheckedJob& job, const JobBasis& basis,
                                            CostModel& costs, const Prediction& prediction,
                                            Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_STRAGGLERS_H_
