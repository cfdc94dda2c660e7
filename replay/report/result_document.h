#ifndef COMMREPLAY_REPLAY_REPORT_RESULT_DOCUMENT_H_
#define COMMREPLAY_REPLAY_REPORT_RESULT_DOCUMENT_H_

#include <optional>
#include <string>

#include "replay/analysis/result.h"
#include "replay/result/partial_run.h"

namespace commreplay {

// As in documents.h, for a result that may be partial.
std::string ResultDocument(const Result& result, const std::optional<Shortfall>& shortfall);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_RESULT_DOCUMENT_H_
