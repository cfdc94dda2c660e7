#ifndef COMMREPLAY_REPLAY_REPORT_SWEEP_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_SWEEP_REPORT_H_

#include "replay/report/result_text.h"
#include "replay/result/partial_run.h"
#include "replay/sweep/sweep_analysis.h"

namespace commreplay {

inline std::string SweepDocument(SweepResult result, const std::optional<Shortfall>& partial = {}) {
  result.partial = partial;
  return EncodeDocument(result);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_SWEEP_REPORT_H_
