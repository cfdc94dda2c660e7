#ifndef COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_
#define COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_

#include "replay/report/html/page.h"

namespace commreplay {

inline Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }
inline Json ToJson(const std::vector<GlobalRank>& ranks) { return ViewOf(ranks); }
inline Json ToJson(const Notes& notes) { return ViewOf(notes); }
inline Json ToJson(const RunOptions& options) { return ViewOf(options); }
inline Json ToJson(const std::vector<AlgorithmChoice>& choices) {
  return choices.empty() ? Json() : ViewOf(choices);
}
inline Json NewDocument(std::string_view name, const Notes& notes) {
  return Json::parse(WriteDocument(name, notes, [&](Codec& json) {
    if (name != "doctor" && name != "tune_space") json.Derived("command", OwnCommandLine());
  }));
}
inline std::string Serialise(const Json& document) {
  return document.dump(1, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_JSON_PARTS_H_
