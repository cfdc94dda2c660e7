#include "trace_schema/io/json/element_reader.h"

#include "trace_schema/io/io_limits.h"
#include "trace_schema/io/json/lexing.h"
#include "trace_schema/io/json/windows.h"

namespace commreplay {
namespace {

// A miss costs several times what the parser alone would. So that a file whose shapes do not repeat
// is read at the parser's speed, misses may be this much, and a share of what else has been read.
constexpr size_t kFreeMissedBytes = size_t{1} << 20;
constexpr size_t kMatchedPerMissed = 4;
constexpr size_t kParsedPerMissed = 32;

// Where the bracket at the start of `text` is closed, if the text is well-formed. Else 0, or any
// size: the parser has the last word.
size_t SizeOfObject(std::string_view text) {
  const char* const end = text.data() + text.size();
  int depth = 0;
  for (const char* at = text.data(); at < end; ++at) {
    if (*at == '"') {
      for (at = EndOfPlainText(at + 1, end); at < end && *at != '"';) {
        at = EndOfPlainText(at + (*at == '\\' ? 2 : 1), end);
      }
    } else if (*at == '{' || *at == '[') {
      if (++depth >= kMaxJsonDepth) break;
    } else if ((*at == '}' || *at == ']') && --depth == 0) {
      return at + 1 - text.data();
    }
  }
  return 0;
}

}  // namespace

bool JsonElementReader::Read(std::string_view array, absl::FunctionRef<void(JsonView)> visit) {
  size_t visited = 0;
  for (size_t at = 0; at < array.size() && array[at] == (visited == 0 ? '[' : ',');) {
    at = SkipJsonSpace(array, at + 1);
    const size_t size = ReadObject(array.substr(at), visit);
    if (size == 0) break;
    ++visited;
    at = SkipJsonSpace(array, at + size);
    if (at + 1 == array.size() && array[at] == ']') return true;
  }
  return ParseRest(array, visited, visit);
}

size_t JsonElementReader::ReadObject(std::string_view text,
                                     absl::FunctionRef<void(JsonView)> visit) {
  if (const JsonShapes::Match match = shapes_.Read(text); match.size > 0) {
    matched_bytes_ += match.size;
    visit(match.object);
    return match.size;
  }
  const size_t allowed =
      kFreeMissedBytes + matched_bytes_ / kMatchedPerMissed + parsed_bytes_ / kParsedPerMissed;
  if (missed_bytes_ > allowed || !text.starts_with('{')) return 0;
  const std::string_view object = text.substr(0, SizeOfObject(text));
  const absl::StatusOr<JsonView> parsed = parser_.ParsePadded(object);
  if (!parsed.ok()) return 0;
  missed_bytes_ += object.size();
  visit(*parsed);
  shapes_.Learn(object);
  return object.size();
}

bool JsonElementReader::ParseRest(std::string_view array, size_t visited,
                                  absl::FunctionRef<void(JsonView)> visit) {
  parsed_bytes_ += array.size();
  const absl::StatusOr<JsonView> elements = parser_.ParsePadded(array);
  if (!elements.ok() || !elements->is_array()) return false;
  size_t index = 0;
  elements->ForEachElement([&](JsonView element) {
    if (index++ >= visited) visit(element);
  });
  return true;
}

}  // namespace commreplay
