#ifndef COMMREPLAY_REPLAY_REPORT_INSPECTION_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_INSPECTION_TEXT_H_

#include <string>

#include "replay/analysis/inspection.h"
#include "replay/report/result_text.h"

namespace commreplay {

std::string FormatInspection(const Inspection& inspection, Detail detail);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_INSPECTION_TEXT_H_
