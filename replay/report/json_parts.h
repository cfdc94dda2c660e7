#ifndef COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_
#define COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_

#include <optional>
#include <string>
#include <string_view>

#include "nlohmann/json.hpp"
#include "replay/analysis/inspection.h"

// What the JSON documents have in common. The header is heavy.

namespace commreplay {

using Json = nlohmann::ordered_json;

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename Item, typename Convert>
Json ListOf(const std::vector<Item>& items, Convert convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

inline Json ToJson(const Notes& notes) {
  return ListOf(notes, [](const Note& note) {
    Json json = {{"kind", note.kind},
                 {"code", Name(note.code)},
                 {"severity", Name(note.severity())},
                 {"message", note.message}};
    if (!note.subject.empty()) json["subject"] = note.subject;
    return json;
  });
}

// The keys that open every document.
Json NewDocument(std::string_view name, const Notes& notes);
std::string Serialise(const Json& document);

Json ToJson(const std::vector<GlobalRank>& ranks);
Json ToJson(const Group& group);
Json ToJson(const std::optional<Totals>& totals);
Json ToJson(const RecordedSetup& setup);
Json ToJson(const std::vector<LateRank>& ranks);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_
