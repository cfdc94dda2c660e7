#ifndef COMMREPLAY_REPLAY_REPORT_REGRESS_FINDINGS_H_
#define COMMREPLAY_REPLAY_REPORT_REGRESS_FINDINGS_H_

#include <string>
#include <vector>

#include "replay/experiment/regress/regression.h"
#include "replay/report/comparison/comparison_report.h"

// What every form of the report says. The sentences hold names as they are.

namespace commreplay {

NamedComparison Named(const Regression& regression, const Outcome& outcome);
std::vector<NamedComparison> NamedComparisons(const Regression& regression);

// Each is empty where it does not apply.
std::string BisectionAnswer(const Regression& regression);
std::string ReproducerAnswer(const Regression& regression);
// What to do about a candidate that ran and stayed inconclusive.
std::string AdviceOn(const Outcome& outcome);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_REGRESS_FINDINGS_H_
