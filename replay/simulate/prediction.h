#ifndef COMMREPLAY_REPLAY_SIMULATE_PREDICTION_H_
#define COMMREPLAY_REPLAY_SIMULATE_PREDICTION_H_

#include "replay/analysis/inspection.h"
#include "replay/result/prediction.h"
#include "replay/simulate/costs.h"

namespace commreplay {

Prediction Predict(const CheckedJob& job, const RecordedFigures& recorded, CostModel& costs,
                   double transfer_scale, const std::vector<GroupScale>& group_scales = {});

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_SIMULATE_PREDICTION_H_
