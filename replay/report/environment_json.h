#ifndef COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_JSON_H_
#define COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_JSON_H_

#include <vector>

#include "replay/engine/rank_timings.h"
#include "replay/engine/run_options.h"
#include "replay/report/json_parts.h"

namespace commreplay {

// Host, libraries, variables and settings.
Json ToJson(const RankEnvironment& environment);
Json ToJson(const RunOptions& options);
// Null where the library did not say.
Json ToJson(const std::vector<AlgorithmChoice>& choices);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_ENVIRONMENT_JSON_H_
