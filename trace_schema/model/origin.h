#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_ORIGIN_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_ORIGIN_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace commreplay {

// Where in the model a call comes from, as text from the trace: an annotation, or a module and a
// line of source. Calls of one origin share the text. It may be private, so no workload file has
// it.
struct Origin {
  // Null if the trace does not show it.
  std::shared_ptr<const std::string> shared;

  std::string_view text() const { return shared ? std::string_view(*shared) : std::string_view(); }
  bool empty() const { return shared == nullptr; }
  friend bool operator==(const Origin& a, const Origin& b) { return a.text() == b.text(); }
};

// Keeps each text once.
class OriginPool {
 public:
  Origin Of(const std::string& text) {
    if (text.empty()) return {};
    Origin& origin = by_text_[text];
    if (origin.empty()) origin.shared = std::make_shared<const std::string>(text);
    return origin;
  }

 private:
  absl::flat_hash_map<std::string, Origin> by_text_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_ORIGIN_H_
