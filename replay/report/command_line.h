#ifndef COMMREPLAY_REPLAY_REPORT_COMMAND_LINE_H_
#define COMMREPLAY_REPLAY_REPORT_COMMAND_LINE_H_

#include "replay/result/command_line.h"

namespace commreplay {}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_COMMAND_LINE_H_
