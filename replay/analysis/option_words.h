#ifndef COMMREPLAY_REPLAY_ANALYSIS_OPTION_WORDS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_OPTION_WORDS_H_

#include "replay/result/run_setup.h"

namespace commreplay {}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_OPTION_WORDS_H_
