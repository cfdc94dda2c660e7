#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_PARSER_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_PARSER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "trace_schema/io/json/view.h"

namespace commreplay {

// Parses strict JSON, reusing its memory. A view lasts until the next call.
class JsonParser {
 public:
  // The parser reads up to this far past the end of its text.
  static constexpr size_t kPadding = 128;

  JsonParser();
  ~JsonParser();

  // kPadding readable bytes must follow `text`.
  absl::StatusOr<JsonView> ParsePadded(std::string_view text);
  // Grows the capacity of `text` to pad it.
  absl::StatusOr<JsonView> Parse(std::string& text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_PARSER_H_
