#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_STREAM_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_STREAM_H_

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "trace_schema/io/byte_source.h"
#include "trace_schema/io/json/view.h"
#include "trace_schema/model/note.h"

namespace commreplay {

// Decodes a run of neighbouring elements of a large array.
class JsonBatch {
 public:
  virtual ~JsonBatch() = default;

  // Runs on any thread, beside other batches. The view dies when it returns. A batch may be
  // dropped uncommitted, so this changes nothing outside the batch.
  virtual absl::Status Add(JsonView element) = 0;

  // Runs on the thread that called StreamJson, in file order.
  virtual absl::Status Commit() = 0;
};

// Receives a document whose bulk lies in arrays at its top level.
class JsonVisitor {
 public:
  enum class Handling {
    kSkip,    // Passes over the value, whatever its size.
    kWhole,   // Hands the value to OnValue.
    kStream,  // Hands the elements of an array to batches. Any other value is skipped.
  };

  virtual ~JsonVisitor() = default;

  // Called for each top-level key. A document that is an array has the one key "".
  virtual Handling OnKey(std::string_view key) = 0;
  virtual absl::Status OnValue(std::string_view key, JsonView value) = 0;
  // Makes a batch for the array of the latest key. Runs on any thread.
  virtual std::unique_ptr<JsonBatch> NewBatch() = 0;
};

struct JsonStreamOptions {
  int threads = 1;
  // Keeps the whole elements of a document that is cut short, with a note.
  bool salvage = false;
  // Small enough to stay in a core's own cache from the read to the last look at it.
  size_t window_bytes = size_t{256} << 10;
};

// Parses `source` in windows, so that memory does not follow its size. Repairs go into `notes`.
// Errors give the byte offset; neither they nor the notes name the file.
absl::Status StreamJson(ByteSource& source, const JsonStreamOptions& options, JsonVisitor& visitor,
                        Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_STREAM_H_
