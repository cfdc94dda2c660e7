#ifndef COMMREPLAY_REPLAY_REPORT_HTML_HTML_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_HTML_REPORT_H_

#include <string>

#include "absl/status/statusor.h"
#include "replay/report/json_parts.h"

namespace commreplay {

// One self-contained page for a document of replay, predict, regress, compare, tune or bench, as
// any release wrote it. Any other document, or a damaged one, is an InputError.
absl::StatusOr<std::string> HtmlReport(const Json& document);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_HTML_REPORT_H_
