#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_SCANNER_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_SCANNER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace_schema/io/json/cursor.h"
#include "trace_schema/io/json/repairs.h"
#include "trace_schema/io/json/strings.h"

namespace commreplay {

// Why a document could not be read to its end.
struct JsonFault {
  enum class Kind { kCutShort, kSyntax, kSecondTrace, kTooDeep, kTooLarge };

  Kind kind = Kind::kSyntax;
  int64_t offset = 0;
  // For kSyntax: what was expected, and what was found.
  std::string detail;
};

// Reads JSON a byte at a time and rewrites it as well-formed JSON, repairing only what has one
// likely meaning. Well-formed input keeps its meaning. A method that returns false has set fault().
class JsonScanner {
 public:
  JsonScanner(JsonCursor& cursor, JsonRepairLog& repairs) : cursor_(cursor), repairs_(repairs) {}

  int64_t position() const { return position_; }
  void MoveTo(int64_t position) { position_ = position; }
  // Moves past white space and returns the byte there.
  int Peek() {
    position_ = cursor_.SkipSpace(position_);
    return cursor_.At(position_);
  }
  void Advance() { ++position_; }

  // What lies between the items of one array or object.
  struct Separators {
    bool after_item = false;
    bool after_comma = false;
  };
  enum class Next { kComma, kItem, kClose };
  // Moves past a comma or `close`, or up to an item, and logs commas that are stray or missing.
  Next ScanSeparator(char close, Separators& separators);

  // Appends a key to `out`, and moves past its colon.
  bool ScanKey(std::string& out);
  // Appends a value to `out`.
  bool ScanValue(JsonParent parent, std::string& out);
  // Passes over a value of any size.
  bool SkipValue(JsonParent parent);

  // Records that `expected` is not at the position, and returns false.
  bool FailExpecting(std::string_view expected);
  bool Fail(JsonFault::Kind kind, int64_t offset);
  const std::optional<JsonFault>& fault() const { return fault_; }

 private:
  bool ScanNested(JsonParent parent, int depth, std::string& out);
  bool ScanArray(int depth, std::string& out);
  bool ScanObject(int depth, std::string& out);
  bool ScanString(JsonParent parent, std::string& out);
  bool ScanWord(std::string& out);
  bool AppendString(int64_t close, std::string& out);
  bool FailAtEnd();

  JsonCursor& cursor_;
  JsonRepairLog& repairs_;
  int64_t position_ = 0;
  bool skipping_ = false;
  // Bytes searched beyond the ends of raw strings, which will be read again.
  int64_t wasted_bytes_ = 0;
  std::optional<JsonFault> fault_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_SCANNER_H_
