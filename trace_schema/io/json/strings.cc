#include "trace_schema/io/json/strings.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "fmt/format.h"

namespace commreplay {
namespace {

constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";

// The longest names, those of templated kernels, have a few thousand bytes.
constexpr int64_t kMaxRawStringBytes = int64_t{256} << 10;

// The key after a name in today's execution traces; and those in older ones and in Kineto's.
constexpr std::string_view kKeyAfterNodeName = "ctrl_deps";
constexpr std::array<std::string_view, 8> kKeysAfterName = {
    kKeyAfterNodeName, "id", "pid", "tid", "ph", "cat", "ts", "args"};

bool IsOneOf(int c, std::string_view set) {
  return c != JsonCursor::kEnd && set.find(static_cast<char>(c)) != set.npos;
}

int64_t SkipSpaceAndCommas(JsonCursor& cursor, int64_t at) {
  while (IsJsonSpace(cursor.At(at)) || cursor.At(at) == ',') ++at;
  return at;
}

// The end of the document counts as a match here and below, so that it is reported as a cut.
bool IsKeyAt(JsonCursor& cursor, int64_t at) {
  if (cursor.At(at) != '"') return cursor.At(at) == JsonCursor::kEnd;
  const std::optional<int64_t> close = FindUnescapedQuote(cursor, at);
  if (!close) return true;
  const int next = cursor.At(cursor.SkipSpace(*close + 1));
  return next == ':' || next == JsonCursor::kEnd;
}

bool CanFollowBracket(JsonCursor& cursor, int64_t bracket) {
  const int64_t next = cursor.SkipSpace(bracket + 1);
  return IsOneOf(cursor.At(next), ",]}[{") || IsKeyAt(cursor, next);
}

// The key after the value that `quote` closes, or nothing.
std::string_view KeyAfter(JsonCursor& cursor, int64_t quote) {
  const int64_t open = SkipSpaceAndCommas(cursor, quote + 1);
  if (cursor.At(open) != '"') return {};
  const std::optional<int64_t> close = FindUnescapedQuote(cursor, open);
  return close ? cursor.Slice(open + 1, *close) : std::string_view();
}

// Whether an object with a key opens after `at`, which is a closing brace or the end of a line.
bool ElementMayFollow(JsonCursor& cursor, int64_t at) {
  const int64_t open = SkipSpaceAndCommas(cursor, at + 1);
  return cursor.At(open) == '{' && cursor.At(cursor.SkipSpace(open + 1)) == '"';
}

// The length of the character that `text` starts with, or 0 if it is not UTF-8.
size_t MultibyteLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) return 0;
    code = code << 6 | (c & 0x3F);
  }
  const uint32_t least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least && code <= 0x10FFFF && !surrogate ? length : 0;
}

constexpr size_t kUnicodeEscapeBytes = 6;

// The code unit of the \uXXXX that `text` starts with.
std::optional<uint32_t> UnicodeEscape(std::string_view text) {
  if (text.size() < kUnicodeEscapeBytes || !text.starts_with("\\u")) return std::nullopt;
  uint32_t unit = 0;
  const char* const end = text.data() + kUnicodeEscapeBytes;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

// The next few bytes of a string, and what to write instead if they are at fault.
struct Piece {
  size_t length = 1;
  std::optional<JsonRepair> repair;
  std::string replacement;
};

Piece EscapePiece(std::string_view text) {
  if (text.size() > 1 && IsOneOf(static_cast<unsigned char>(text[1]), "\"\\/bfnrt")) return {2};
  const std::optional<uint32_t> unit = UnicodeEscape(text);
  if (!unit) return {1, JsonRepair::kRawBackslash, "\\\\"};
  if (*unit < 0xD800 || *unit > 0xDFFF) return {kUnicodeEscapeBytes};
  const uint32_t low = UnicodeEscape(text.substr(kUnicodeEscapeBytes)).value_or(0);
  if (*unit < 0xDC00 && low >= 0xDC00 && low <= 0xDFFF) return {2 * kUnicodeEscapeBytes};
  return {kUnicodeEscapeBytes, JsonRepair::kLoneSurrogate, std::string(kReplacementCharacter)};
}

bool IsPlain(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x20 && byte < 0x80 && c != '"' && c != '\\';
}

// `text` starts with a byte that is not plain.
Piece SpecialPiece(std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte == '\\') return EscapePiece(text);
  if (byte == '"') return {1, JsonRepair::kRawQuote, "\\\""};
  if (byte < 0x20) return {1, JsonRepair::kControlCharacter, fmt::format("\\u{:04x}", byte)};
  if (const size_t length = MultibyteLength(text)) return {length};
  return {1, JsonRepair::kInvalidUtf8, std::string(kReplacementCharacter)};
}

}  // namespace

std::optional<int64_t> FindUnescapedQuote(JsonCursor& cursor, int64_t open) {
  for (int64_t at = open + 1;; ++at) {
    const int c = cursor.At(at);
    if (c == '"') return at;
    if (c == JsonCursor::kEnd) return std::nullopt;
    if (c == '\\') ++at;
  }
}

bool CanCloseString(JsonCursor& cursor, int64_t quote, JsonParent parent) {
  const int64_t separator = cursor.SkipSpace(quote + 1);
  const int64_t next = SkipSpaceAndCommas(cursor, separator);
  const int c = cursor.At(next);
  if (c == (parent == JsonParent::kObject ? '}' : ']')) return CanFollowBracket(cursor, next);
  if (parent == JsonParent::kObject) return IsKeyAt(cursor, next);
  if (c == JsonCursor::kEnd) return true;
  if (next > separator) return IsOneOf(c, "\"[{-+0123456789tfnNiI");
  return c == '"' && separator > quote + 1;
}

RawStringEnd FindRawStringEnd(JsonCursor& cursor, int64_t open, JsonParent parent) {
  // An end with the quotes and brackets before it in pairs is taken at once. Others are fall-backs.
  std::optional<int64_t> first_end;
  std::optional<int64_t> first_end_before_known_key;
  bool quotes_paired = true;
  int open_brackets = 0;
  // An object left open is more likely the element after a cut one than part of a name.
  bool in_object = false;
  int64_t at = open + 1;
  for (; at - open < kMaxRawStringBytes; ++at) {
    const int c = cursor.At(at);
    if (c == JsonCursor::kEnd) break;
    if (c == '}' || c == '\n') {
      if (ElementMayFollow(cursor, at)) break;
      at = SkipSpaceAndCommas(cursor, at + 1) - 1;
    }
    if (c == '{' || c == '[') ++open_brackets;
    if (c == '}' || c == ']') open_brackets = std::max(open_brackets - 1, 0);
    if (c == '{' && IsKeyAt(cursor, cursor.SkipSpace(at + 1))) in_object = true;
    if (open_brackets == 0) in_object = false;
    if (c != '"') continue;
    if (!in_object && CanCloseString(cursor, at, parent)) {
      const std::string_view key = parent == JsonParent::kObject ? KeyAfter(cursor, at) : "";
      const bool known = std::ranges::find(kKeysAfterName, key) != kKeysAfterName.end();
      if (key == kKeyAfterNodeName || (open_brackets == 0 && (quotes_paired || known))) {
        return {at, at};
      }
      if (!first_end) first_end = at;
      if (known && !first_end_before_known_key) first_end_before_known_key = at;
    }
    if (cursor.At(at - 1) != '\\') quotes_paired = !quotes_paired;
  }
  return {first_end_before_known_key ? first_end_before_known_key : first_end, at};
}

void AppendRepairedString(std::string_view text, int64_t offset, size_t max_size, std::string& out,
                          JsonRepairLog& repairs) {
  out += '"';
  size_t at = 0;
  while (out.size() <= max_size) {
    const size_t plain_start = at;
    while (at < text.size() && IsPlain(text[at])) ++at;
    out += text.substr(plain_start, at - plain_start);
    if (at == text.size()) break;
    const Piece piece = SpecialPiece(text.substr(at));
    if (piece.repair) repairs.Add(*piece.repair, offset + static_cast<int64_t>(at));
    out += piece.repair ? std::string_view(piece.replacement) : text.substr(at, piece.length);
    at += piece.length;
  }
  out += '"';
}

}  // namespace commreplay
