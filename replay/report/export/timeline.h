#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_TIMELINE_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_TIMELINE_H_

#include <string>

#include "replay/report/json_parts.h"

namespace commreplay::exports {

// A Perfetto trace of the recording beside a replay or a prediction, whose document has `ranks`.
// Throws on a damaged one.
std::string Timeline(const Json& document);

}  // namespace commreplay::exports

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_TIMELINE_H_
