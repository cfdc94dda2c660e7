#ifndef COMMREPLAY_REPLAY_REPORT_EXPORT_LOOKUP_H_
#define COMMREPLAY_REPLAY_REPORT_EXPORT_LOOKUP_H_

#include <string>
#include <string_view>

#include "replay/report/json_parts.h"

// Reading a stored document. Like the library's own accessors, these throw on a damaged one.

namespace commreplay::exports {

// The value at a path of keys, such as "recorded/transfer_us". Null if a key is missing, as in a
// result of an earlier release, or if the path leads through a null.
const Json& At(const Json& object, std::string_view path);

// The elements of the list at `path`. Null has none.
const Json::array_t& ListAt(const Json& object, std::string_view path);

// The entry of the document's `groups` that a call or a class belongs to.
const Json& GroupOf(const Json& document, const Json& row);

// The key of the run that is set beside the recording: "replayed" or "predicted".
std::string SecondRunOf(const Json& document);

}  // namespace commreplay::exports

#endif  // COMMREPLAY_REPLAY_REPORT_EXPORT_LOOKUP_H_
