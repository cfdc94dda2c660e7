#ifndef COMMREPLAY_REPLAY_ANALYSIS_RESULT_H_
#define COMMREPLAY_REPLAY_ANALYSIS_RESULT_H_

#include "replay/analysis/figures.h"

namespace commreplay {}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_RESULT_H_
