#ifndef COMMREPLAY_REPLAY_REPORT_CALL_JSON_H_
#define COMMREPLAY_REPLAY_REPORT_CALL_JSON_H_

#include <string>

#include "replay/analysis/result.h"
#include "replay/report/json_parts.h"

namespace commreplay {

enum class RunKind : uint8_t { kReplayed, kPredicted };

// The text of `opening`, followed by `classes`, `calls`, `all_to_all` and `ranks`, which replay and
// predict have in common.
std::string SerialiseWithCallsAndRanks(const Json& opening, const Result& result, RunKind kind);
// The same keys, each null.
void AddNoCallsAndRanks(Json& document);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_CALL_JSON_H_
