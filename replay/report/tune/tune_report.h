#ifndef COMMREPLAY_REPLAY_REPORT_TUNE_TUNE_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_TUNE_TUNE_REPORT_H_

#include <string>

#include "replay/experiment/tune/tuning.h"
#include "replay/report/table.h"

namespace commreplay {

std::string FormatTuning(const Tuning& tuning, Detail detail);
std::string TuningDocument(const Tuning& tuning);

// For a dry run: the space, and what a search of it would take.
std::string FormatSpace(const Tuning& planned, Detail detail);
std::string SpaceDocument(const Tuning& planned);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TUNE_TUNE_REPORT_H_
