#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_STRINGS_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_STRINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "trace_schema/io/json/cursor.h"
#include "trace_schema/io/json/repairs.h"

// Strings that were written without escaping: where they end, and how to spell them properly.

namespace commreplay {

// What holds a value, which decides what may follow it.
enum class JsonParent { kArray, kObject };

// The first quote after the one at `open` that no backslash escapes.
std::optional<int64_t> FindUnescapedQuote(JsonCursor& cursor, int64_t open);

// Whether the text after `quote` can follow a value. It always can in well-formed JSON.
bool CanCloseString(JsonCursor& cursor, int64_t quote, JsonParent parent);

struct RawStringEnd {
  std::optional<int64_t> quote;
  // How far the search looked.
  int64_t searched_to = 0;
};

// Finds the end of a string with raw quotes or a final backslash in it. It finds none rather than
// run into what may be the next element.
RawStringEnd FindRawStringEnd(JsonCursor& cursor, int64_t open, JsonParent parent);

// Appends `text`, which lay between quotes at `offset`, as a well-formed string. It gives up once
// `out` is longer than `max_size`.
void AppendRepairedString(std::string_view text, int64_t offset, size_t max_size, std::string& out,
                          JsonRepairLog& repairs);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_STRINGS_H_
