#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_WINDOWS_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_WINDOWS_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "trace_schema/io/byte_source.h"

namespace commreplay {

inline bool IsJsonSpace(int c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

inline size_t SkipJsonSpace(std::string_view text, size_t at) {
  while (at < text.size() && IsJsonSpace(text[at])) ++at;
  return at;
}

// Guesses the last comma in `text` that lies between two objects of the outermost array. It looks
// only at the end of the text, so it may be wrong; the piece before a wrong guess does not parse.
std::optional<size_t> GuessLastBoundary(std::string_view text);

// A piece of a document. If it ends at a guessed boundary it is held as an array, ready to parse:
// with a bracket before it, and another in place of its last comma.
class JsonWindow {
 public:
  // The number of the document's bytes.
  size_t size() const { return size_; }
  bool ends_at_boundary() const { return ends_at_boundary_; }
  // Padded for JsonParser.
  std::string_view AsArray() const { return {storage_.get(), size_ + 1}; }
  // Appends the bytes as the document has them.
  void AppendTo(std::string& text) const;

 private:
  friend class JsonWindowReader;

  std::unique_ptr<char[]> storage_;
  size_t size_ = 0;
  bool ends_at_boundary_ = false;
};

// Cuts a source into windows of at most twice `window_bytes`.
class JsonWindowReader {
 public:
  JsonWindowReader(ByteSource& source, size_t window_bytes);

  // Nothing once the source has ended or failed, and all that it gave has been returned.
  std::optional<JsonWindow> Next();
  // Takes back a window's memory.
  void Recycle(JsonWindow window);

  const absl::Status& status() const { return status_; }
  // Passes over the rest, so that status() covers the whole source.
  void SkipRest();

 private:
  ByteSource& source_;
  size_t window_bytes_;
  // What followed the last cut.
  std::string carry_;
  std::vector<JsonWindow> spare_;
  bool ended_ = false;
  absl::Status status_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_WINDOWS_H_
