#ifndef COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_TEXT_H_

#include "replay/report/text/environment_text.h"

namespace commreplay {}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_TEXT_H_
