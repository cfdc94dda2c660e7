#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_TUNE_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_TUNE_TEXT_H_

#include <string>

#include "replay/report/text/table.h"
#include "replay/result/experiment/tuning.h"

namespace commreplay {

std::string FormatTuning(const Tuning& tuning, Detail detail);

// For a dry run: the space, and what a search of it would take.
std::string FormatSpace(const TuningPlan& plan, Detail detail);

// What the terminal and the page both say. Names are as they are, and not yet safe for any format.

// "12 points".
std::string DescribeSpace(const TuningPlan& plan);
std::string DescribeSearch(const Tuning& tuning);
// Empty if there are none.
std::string DescribeSizeRules(const Tuning& tuning);
std::string WarnOfWrongData(const std::string& variant);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_TUNE_TEXT_H_
