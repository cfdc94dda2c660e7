#ifndef COMMREPLAY_TRACE_SCHEMA_READERS_FORMAT_H_
#define COMMREPLAY_TRACE_SCHEMA_READERS_FORMAT_H_

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/json/stream.h"
#include "trace_schema/readers/file_record.h"

// What a reader implements. To add a format, write one and list it in formats.cc.
//
// A reader gives one FileRecord for each rank that the file holds. Its errors and notes do not name
// the file, and it leaves the summary's `source` and `fingerprint` alone: ReadTraceFile adds them.

namespace commreplay {

struct FileOptions {
  int threads = 1;
  // Keeps what is whole of a file that is cut short.
  bool salvage = false;
};

// A format that shows in a file's first bytes.
struct StreamFormat {
  bool (*recognises)(std::string_view head);
  // No records means that the file was not of this format after all.
  absl::StatusOr<std::vector<FileRecord>> (*read)(const InputStream& stream,
                                                  const FileOptions& options);
  // What to say of a file that gave no records, after "the file"; empty if it is just no trace.
  std::string_view defect;
};

// A JSON format, which may show only late in the file. Every reader is offered every top-level key
// of one pass. An array goes to the first reader that would stream it, and to no other.
class JsonReader : public JsonVisitor {
 public:
  // Whether what was seen so far is of this format. Damage is an error only in a recognised file.
  virtual bool Recognised() const = 0;
  // Called on the first reader that recognised the file.
  virtual absl::StatusOr<std::vector<FileRecord>> Finish() = 0;
};

// Tried in order, before JSON.
std::span<const StreamFormat> StreamFormats();

// Some formats leave it to the name to say whose file it is.
std::vector<std::unique_ptr<JsonReader>> NewJsonReaders(std::string_view file_name);

// The formats in words, for messages.
std::string_view FormatNames();

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_READERS_FORMAT_H_
