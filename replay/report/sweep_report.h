#ifndef COMMREPLAY_REPLAY_REPORT_SWEEP_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_SWEEP_REPORT_H_

#include <string>

#include "replay/report/result_text.h"
#include "replay/result/partial_run.h"
#include "replay/sweep/sweep_result.h"

namespace commreplay {

// Every row is printed; `detail` bounds the notes and the wrong outputs.
std::string FormatSweep(const SweepResult& result, Detail detail);
std::string SweepDocument(const SweepResult& result,
                          const std::optional<Shortfall>& shortfall = std::nullopt);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_SWEEP_REPORT_H_
