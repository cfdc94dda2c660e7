#include "trace_schema/io/json/windows.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "trace_schema/io/json/parser.h"

namespace commreplay {
namespace {

// Longer than the lists of objects inside a real event, and a small share of a window.
constexpr size_t kFirstTailBytes = size_t{4} << 10;

// The comma in `} , { "` at `brace`. That is hardly ever inside a string, where the quote would
// have a backslash.
std::optional<size_t> CommaBetweenObjects(std::string_view text, size_t brace) {
  const size_t comma = SkipJsonSpace(text, brace + 1);
  if (comma == text.size() || text[comma] != ',') return std::nullopt;
  const size_t open = SkipJsonSpace(text, comma + 1);
  if (open == text.size() || text[open] != '{') return std::nullopt;
  const size_t quote = SkipJsonSpace(text, open + 1);
  if (quote == text.size() || text[quote] != '"') return std::nullopt;
  return comma;
}

std::optional<size_t> FirstCommaBetweenObjects(std::string_view text, size_t from) {
  for (size_t at = text.find('}', from); at != text.npos; at = text.find('}', at + 1)) {
    if (const std::optional<size_t> comma = CommaBetweenObjects(text, at)) return comma;
  }
  return std::nullopt;
}

// The quote that closes the string at `open`, or the end of the text.
size_t EndOfString(std::string_view text, size_t open) {
  for (size_t at = text.find('"', open + 1); at != text.npos; at = text.find('"', at + 1)) {
    const size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at;
  }
  return text.size();
}

// Follows the brackets after `comma`, and returns the last comma between objects that is no deeper
// than anything before it.
size_t LastOutermostComma(std::string_view text, size_t comma) {
  size_t depth = 0;
  for (size_t at = comma; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = EndOfString(text, at);
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      if (depth > 0) --depth;
      if (depth == 0 && c == '}') comma = CommaBetweenObjects(text, at).value_or(comma);
    }
  }
  return comma;
}

}  // namespace

std::optional<size_t> GuessLastBoundary(std::string_view text) {
  for (size_t tail = kFirstTailBytes;; tail *= 2) {
    const size_t from = text.size() - std::min(tail, text.size());
    const std::optional<size_t> first = FirstCommaBetweenObjects(text, from);
    // A short run of objects at the very end may be a list inside one large event.
    if (first && (from == 0 || text.size() - *first >= kFirstTailBytes / 2)) {
      return LastOutermostComma(text, *first);
    }
    if (from == 0) return std::nullopt;
  }
}

void JsonWindow::AppendTo(std::string& text) const {
  text.append(storage_.get() + 1, size_);
  if (ends_at_boundary_) text.back() = ',';
}

JsonWindowReader::JsonWindowReader(ByteSource& source, size_t window_bytes)
    : source_(source), window_bytes_(std::max<size_t>(window_bytes, 1)) {}

std::optional<JsonWindow> JsonWindowReader::Next() {
  if (ended_ && carry_.empty()) return std::nullopt;
  JsonWindow window;
  if (spare_.empty()) {
    window.storage_ =
        std::make_unique_for_overwrite<char[]>(1 + 2 * window_bytes_ + JsonParser::kPadding);
  } else {
    window.storage_ = std::move(spare_.back().storage_);
    spare_.pop_back();
  }
  window.storage_[0] = '[';
  char* const bytes = window.storage_.get() + 1;
  window.size_ = carry_.copy(bytes, carry_.size());
  carry_.clear();
  if (!ended_) {
    FillResult read = Fill(source_, {bytes + window.size_, window_bytes_});
    window.size_ += read.size;
    ended_ = read.size < window_bytes_;
    status_ = std::move(read.status);

    const std::string_view text(bytes, window.size_);
    const std::optional<size_t> comma = GuessLastBoundary(text);
    if (comma && text.size() - *comma <= window_bytes_) {
      carry_ = text.substr(*comma + 1);
      bytes[*comma] = ']';
      window.size_ = *comma + 1;
      window.ends_at_boundary_ = true;
    }
  }
  if (window.size_ == 0) return std::nullopt;
  std::memset(bytes + window.size_, ' ', JsonParser::kPadding);
  return window;
}

void JsonWindowReader::Recycle(JsonWindow window) { spare_.push_back(std::move(window)); }

void JsonWindowReader::SkipRest() {
  if (!ended_) status_ = Drain(source_);
  ended_ = true;
  carry_.clear();
}

}  // namespace commreplay
