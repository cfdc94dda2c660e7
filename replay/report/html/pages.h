#ifndef COMMREPLAY_REPLAY_REPORT_HTML_PAGES_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_PAGES_H_

#include <string>
#include "replay/result/experiment/regression.h"
#include "replay/result/experiment/tuning.h"
#include "replay/result/inspection.h"
#include "replay/result/prediction.h"
#include "replay/result/sweep_result.h"

namespace commreplay {

// One self-contained page for each kind of document.
std::string PageOf(const Inspection& inspection);
std::string PageOf(const Result& result);
std::string PageOf(const Prediction& prediction);
std::string PageOf(const SweepResult& sweep);

std::string PageOf(const CompareResult& comparison);
std::string PageOf(const Regression& regression);
std::string PageOf(const Tuning& tuning);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_PAGES_H_
