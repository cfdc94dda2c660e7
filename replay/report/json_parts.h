#ifndef COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_
#define COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_

#include <optional>
#include <string>
#include <string_view>

#include "nlohmann/json.hpp"
#include "replay/analysis/result.h"

// What the JSON documents have in common. The header is heavy.

namespace commreplay {

using Json = nlohmann::ordered_json;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// The keys that open every document.
Json NewDocument(std::string_view name, const Notes& notes);
std::string Serialise(const Json& document);

Json ToJson(const std::vector<GlobalRank>& ranks);
Json ToJson(const Group& group);
Json ToJson(const std::optional<Totals>& totals);
Json ToJson(const RecordedSetup& setup);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_
