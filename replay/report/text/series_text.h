#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_SERIES_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_SERIES_TEXT_H_

#include <string>

#include "replay/report/text/layout.h"
#include "replay/result/result.h"

namespace commreplay {

// The step over time and the slowest iterations, of a result that has a series.
std::string FormatSeries(const Result& result, Detail detail);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_SERIES_TEXT_H_
