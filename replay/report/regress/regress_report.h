#ifndef COMMREPLAY_REPLAY_REPORT_REGRESS_REGRESS_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_REGRESS_REGRESS_REPORT_H_

#include <string>

#include "replay/experiment/regress/regression.h"
#include "replay/report/table.h"

namespace commreplay {

std::string FormatRegression(const Regression& regression, Detail detail);
// For a pull request.
std::string RegressionMarkdown(const Regression& regression);
std::string RegressionJunit(const Regression& regression);
std::string RegressionDocument(const Regression& regression);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_REGRESS_REGRESS_REPORT_H_
