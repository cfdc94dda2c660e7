#ifndef COMMREPLAY_TESTS_TRACE_SCHEMA_IO_JSON_RECORDER_H_
#define COMMREPLAY_TESTS_TRACE_SCHEMA_IO_JSON_RECORDER_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace_schema/io/json/element_reader.h"
#include "trace_schema/io/json/stream.h"

namespace commreplay {

// A value on one line, with strings unescaped between < and >.
std::string Spell(JsonView value);

// For each element of an array, all that a JsonView shows of it. Absent if the text is refused.
using JsonElements = std::optional<std::vector<std::string>>;
JsonElements ReadElements(JsonElementReader& reader, std::string_view array);
// The same by the parser alone.
JsonElements ParseElements(std::string_view array);

// All that StreamJson gave a visitor.
struct JsonRecording {
  absl::Status status;
  std::vector<std::string> elements;
  // "key=value".
  std::vector<std::string> values;
  // The messages, one a line.
  std::string notes;

  friend bool operator==(const JsonRecording&, const JsonRecording&) = default;
};

// Streams a top-level array and the keys that start with "nodes", skips the key "skip", and takes
// other keys whole. Its batches refuse the element `false`.
JsonRecording RecordJson(ByteSource& source, const JsonStreamOptions& options = {});
JsonRecording RecordJson(std::string_view text, const JsonStreamOptions& options = {});

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_TRACE_SCHEMA_IO_JSON_RECORDER_H_
