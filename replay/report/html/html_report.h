#ifndef COMMREPLAY_REPLAY_REPORT_HTML_HTML_REPORT_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_HTML_REPORT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "replay/report/json_parts.h"

namespace commreplay {

// One self-contained page for a document of replay, predict, regress, compare, tune or bench, as
// any release wrote it. Any other document, or a damaged one, is an InputError.
absl::StatusOr<std::string> HtmlReport(const Json& document);

// The same page for a document that this process has just made, without a tree of all its calls.
absl::StatusOr<std::string> HtmlReportOfOwn(std::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_HTML_REPORT_H_
