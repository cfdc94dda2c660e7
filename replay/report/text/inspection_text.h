#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_INSPECTION_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_INSPECTION_TEXT_H_

#include <span>
#include <string>

#include "replay/report/text/layout.h"
#include "replay/result/inspection.h"

namespace commreplay {

std::string FormatInspection(const Inspection& inspection, Detail detail);
std::string FormatCheck(const CheckResult& check);

// A line for each of the worst few.
std::string FormatLateRanks(std::span<const LateRank> worst_first);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_INSPECTION_TEXT_H_
