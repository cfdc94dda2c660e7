#ifndef COMMREPLAY_REPLAY_REPORT_SHORTFALL_JSON_H_
#define COMMREPLAY_REPLAY_REPORT_SHORTFALL_JSON_H_

#include <optional>

#include "replay/report/json_parts.h"
#include "replay/result/partial_run.h"

namespace commreplay {

// The key "partial" of a replay or a bench.
inline Json ToJson(const std::optional<Shortfall>& shortfall) {
  if (!shortfall) return nullptr;
  return {{"iterations", shortfall->finished},
          {"requested", shortfall->requested},
          {"cause", shortfall->cause}};
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_SHORTFALL_JSON_H_
