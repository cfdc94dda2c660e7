#ifndef COMMREPLAY_TESTS_TRACE_SCHEMA_IO_JSON_RECORDER_H_
#define COMMREPLAY_TESTS_TRACE_SCHEMA_IO_JSON_RECORDER_H_

#include <string>
#include <string_view>
#include <vector>

#include "trace_schema/io/json/stream.h"

namespace commreplay {

// A value on one line, with strings unescaped between < and >.
std::string Spell(JsonView value);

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
