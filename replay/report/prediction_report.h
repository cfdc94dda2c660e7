#ifndef COMMREPLAY_REPLAY_REPORT_PREDICTION_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_PREDICTION_REPORT_H_

#include <string>

#include "replay/report/result_text.h"
#include "replay/result/prediction.h"

namespace commreplay {

std::string FormatPrediction(const Prediction& prediction, Detail detail);

inline std::string PredictionDocument(const Prediction& prediction) {
  return EncodeDocument(prediction);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_PREDICTION_REPORT_H_
