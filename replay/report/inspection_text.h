#ifndef COMMREPLAY_REPLAY_REPORT_INSPECTION_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_INSPECTION_TEXT_H_

#include <string>

#include <span>
#include "replay/analysis/inspection.h"
#include "replay/report/result_text.h"

namespace commreplay {

std::string FormatInspection(const Inspection& inspection, Detail detail);

// A line for each of the worst few.
std::string FormatLateRanks(std::span<const LateRank> worst_first);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_INSPECTION_TEXT_H_
