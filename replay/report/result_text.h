#ifndef COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_

#include <string>

#include "replay/analysis/result.h"
#include "replay/report/table.h"

namespace commreplay {

std::string FormatResult(const Result& result, Detail detail);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_RESULT_TEXT_H_
