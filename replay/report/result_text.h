#ifndef COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_

#include <string>

#include "replay/report/text/layout.h"
#include "replay/result/run_result.h"

namespace commreplay {

std::string FormatResult(const Result& result, Detail detail);

// Every row is printed; `detail` bounds the notes and the wrong outputs.
std::string FormatSweep(const SweepResult& result, Detail detail);

// Whichever of the two applies.
std::string FormatRun(const RunResult& result, Detail detail);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_
