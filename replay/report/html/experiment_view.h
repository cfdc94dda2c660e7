#ifndef COMMREPLAY_REPLAY_REPORT_HTML_EXPERIMENT_VIEW_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_EXPERIMENT_VIEW_H_

#include <string>

#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/tuning.h"

namespace commreplay {

std::string PageOf(const CompareResult& comparison);
std::string PageOf(const Regression& regression);
std::string PageOf(const Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_EXPERIMENT_VIEW_H_
