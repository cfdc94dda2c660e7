#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_PERFETTO_TRACE_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_PERFETTO_TRACE_H_

#include <string>

#include "replay/result/result.h"

namespace commreplay {

// The recording beside a replay or a prediction, as `document` says, in Perfetto's own format.
// Unlike its JSON, that keeps nanoseconds exact and tracks in order.
std::string PerfettoTrace(const Result& result, std::string_view document, const Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_PERFETTO_TRACE_H_
