#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_VIEW_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_VIEW_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace commreplay {

// `text == literal`, which GCC makes a call of. This is a few instructions.
[[gnu::always_inline]] inline bool Equals(std::string_view text, std::string_view literal) {
  return text.size() == literal.size() &&
         (literal.empty() || std::memcmp(text.data(), literal.data(), literal.size()) == 0);
}

// A parsed document in simdjson's documented "tape" layout. The top byte of a word is a type. A
// number's value is the next word; a string's word holds the offset of its length and text; the
// word that opens an array or object holds its size and the index of what follows it.
struct JsonTape {
  static constexpr int kTypeShift = 56;
  static constexpr int kSizeShift = 32;

  const uint64_t* words = nullptr;
  const uint8_t* strings = nullptr;
};

// A JSON value that someone else owns, or no value at all. Asking for the wrong type, a missing
// key or a missing index gives an empty answer, never an error. It keeps the parser's large header
// out of the readers.
class JsonView {
 public:
  JsonView() = default;

  bool exists() const { return tape_ != nullptr; }
  bool is_null() const { return type() == 'n'; }
  bool is_array() const { return type() == '['; }
  bool is_object() const { return type() == '{'; }

  std::optional<bool> AsBool() const;
  // A whole number that fits, written as an integer or not.
  std::optional<int64_t> AsInt() const;
  // The same for identifiers and addresses, which may use all 64 bits.
  std::optional<uint64_t> AsUint() const;
  // Any number.
  std::optional<double> AsDouble() const;
  std::optional<std::string_view> AsString() const;

  // The number of elements or fields.
  size_t size() const;
  // These search from the start: use the loops below to visit many.
  JsonView operator[](size_t index) const;
  JsonView Find(std::string_view key) const;

  // For a loop that may stop early.
  class Elements;
  Elements elements() const;

  // Calls visit(JsonView).
  template <typename Visit>
  void ForEachElement(Visit&& visit) const {
    if (!is_array()) return;
    for (JsonView item = Inside(); item.type() != ']'; item = item.Next()) visit(JsonView(item));
  }

  // Calls visit(std::string_view key, JsonView).
  template <typename Visit>
  void ForEachField(Visit&& visit) const {
    if (!is_object()) return;
    for (JsonView key = Inside(); key.type() != '}'; key = key.Inside().Next()) {
      visit(key.text(), key.Inside());
    }
  }

 private:
  friend class JsonParser;

  static constexpr uint64_t kNoValue = 0;
  // Sizes are stored up to this, and counted beyond it.
  static constexpr size_t kMaxStoredSize = 0xFFFFFF;

  JsonView(const JsonTape* tape, const uint64_t* word) : tape_(tape), word_(word) {}

  char type() const { return static_cast<char>(*word_ >> JsonTape::kTypeShift); }
  bool has_second_word() const { return type() == 'l' || type() == 'd' || type() == 'u'; }
  std::string_view text() const;
  // The first item of an array or object, or the value of a key.
  JsonView Inside() const { return {tape_, word_ + 1}; }
  [[gnu::always_inline]] inline JsonView Next() const;

  const JsonTape* tape_ = nullptr;
  const uint64_t* word_ = &kNoValue;
};

// A range, and its own iterator.
class JsonView::Elements {
 public:
  struct End {};

  explicit Elements(JsonView array) : item_(array.is_array() ? array.Inside() : JsonView()) {}

  Elements begin() const { return *this; }
  static End end() { return {}; }
  JsonView operator*() const { return item_; }
  void operator++() { item_ = item_.Next(); }
  bool operator==(End) const { return !item_.exists() || item_.type() == ']'; }

 private:
  JsonView item_;
};

inline JsonView::Elements JsonView::elements() const { return Elements(*this); }

// A small document parsed whole, such as JSON inside a string. Nothing in it is repaired.
class JsonDocument {
 public:
  static absl::StatusOr<JsonDocument> Parse(std::string_view text);

  JsonView root() const { return root_; }

 private:
  std::shared_ptr<const void> storage_;
  JsonView root_;
};

inline std::optional<bool> JsonView::AsBool() const {
  if (type() != 't' && type() != 'f') return std::nullopt;
  return type() == 't';
}

// Some of these are always inlined: a call hands an optional back through memory, and then stalls
// on it, and Find is quick only where its key is known.

[[gnu::always_inline]] inline std::optional<int64_t> JsonView::AsInt() const {
  if (type() == 'l') return static_cast<int64_t>(word_[1]);
  if (type() != 'd') return std::nullopt;
  const double value = std::bit_cast<double>(word_[1]);
  // -2^63 is left out, since integers just below the range round to it.
  if (!(value > -0x1p63 && value < 0x1p63)) return std::nullopt;
  const auto whole = static_cast<int64_t>(value);
  if (static_cast<double>(whole) != value) return std::nullopt;
  return whole;
}

inline std::optional<uint64_t> JsonView::AsUint() const {
  if (type() == 'u') return word_[1];
  const std::optional<int64_t> whole = AsInt();
  if (!whole || *whole < 0) return std::nullopt;
  return static_cast<uint64_t>(*whole);
}

[[gnu::always_inline]] inline std::optional<double> JsonView::AsDouble() const {
  if (type() == 'd') return std::bit_cast<double>(word_[1]);
  if (type() == 'l') return static_cast<double>(static_cast<int64_t>(word_[1]));
  if (type() == 'u') return static_cast<double>(word_[1]);
  return std::nullopt;
}

[[gnu::always_inline]] inline std::optional<std::string_view> JsonView::AsString() const {
  if (type() != '"') return std::nullopt;
  return text();
}

inline size_t JsonView::size() const {
  if (!is_array() && !is_object()) return 0;
  const size_t stored = (*word_ >> JsonTape::kSizeShift) & kMaxStoredSize;
  if (stored < kMaxStoredSize) return stored;
  size_t count = 0;
  ForEachElement([&](JsonView) { ++count; });
  ForEachField([&](std::string_view, JsonView) { ++count; });
  return count;
}

inline JsonView JsonView::operator[](size_t index) const {
  if (!is_array()) return {};
  for (JsonView item = Inside(); item.type() != ']'; item = item.Next()) {
    if (index-- == 0) return item;
  }
  return {};
}

[[gnu::always_inline]] inline JsonView JsonView::Find(std::string_view key) const {
  if (!is_object()) return {};
  for (JsonView name = Inside(); name.type() != '}'; name = name.Inside().Next()) {
    if (Equals(name.text(), key)) return name.Inside();
  }
  return {};
}

inline std::string_view JsonView::text() const {
  const uint8_t* start = tape_->strings + (*word_ & ((uint64_t{1} << JsonTape::kTypeShift) - 1));
  uint32_t length = 0;
  std::memcpy(&length, start, sizeof(length));
  return {reinterpret_cast<const char*>(start + sizeof(length)), length};
}

inline JsonView JsonView::Next() const {
  const char kind = type();
  if (kind == '"') return {tape_, word_ + 1};
  if (kind == '[' || kind == '{') return {tape_, tape_->words + static_cast<uint32_t>(*word_)};
  return {tape_, word_ + (has_second_word() ? 2 : 1)};
}

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_VIEW_H_
