#ifndef COMMREPLAY_REPLAY_REPORT_HTML_VIEW_PARTS_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_VIEW_PARTS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "replay/report/json_parts.h"

// What the views have in common. A view is the part of a document that its page shows, aggregated
// to a bounded size. Views read with at() and get(), which throw on a damaged document, and
// HtmlReport turns that into an error.

namespace commreplay {

// The value of a key that a release may lack, or null.
const Json& Optional(const Json& object, const char* key);

// The elements of a list. Null has none.
const Json::array_t& Items(const Json& list);

// A number or null, checked to be one.
Json NumberOrNull(const Json& value);

// A string, cut short with "..." if it has more than `most_bytes`.
std::string Clipped(const Json& text, size_t most_bytes);

absl::Status DamagedResultError(std::string_view why);

// The indices below `count` that weigh most, heaviest first.
std::vector<size_t> Heaviest(size_t count, size_t most, absl::FunctionRef<double(size_t)> weight);

// For environmentSection() in the page: the hosts, libraries, settings and variables of a
// document's `ranks`, each once, with the ranks that share it.
Json EnvironmentView(const Json& ranks);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_VIEW_PARTS_H_
