#ifndef COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_JSON_H_
#define COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_JSON_H_

#include "replay/report/json_parts.h"

namespace commreplay {}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_JSON_H_
