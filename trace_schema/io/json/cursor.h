#ifndef COMMREPLAY_TRACE_SCHEMA_IO_JSON_CURSOR_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_JSON_CURSOR_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "trace_schema/io/json/windows.h"

namespace commreplay {

// A document's bytes by their offset. They are fetched on demand and held until released.
class JsonCursor {
 public:
  static constexpr int kEnd = -1;

  // `fetch` appends more of the document, or returns false at its end.
  explicit JsonCursor(std::function<bool(std::string&)> fetch) : fetch_(std::move(fetch)) {}

  // The byte, or kEnd past the end of the document or the limit on one value.
  int At(int64_t offset) {
    if (offset >= fetched_end() && !FetchThrough(offset)) return kEnd;
    return static_cast<unsigned char>(held_[offset - held_start_]);
  }

  int64_t SkipSpace(int64_t offset) {
    while (IsJsonSpace(At(offset))) ++offset;
    return offset;
  }

  // Bytes already fetched. The view lasts until more are.
  std::string_view Slice(int64_t start, int64_t end) const {
    return std::string_view(held_).substr(start - held_start_, end - start);
  }

  // Promises that nothing before `offset` will be asked for.
  void Release(int64_t offset) { released_ = offset; }
  // Releases everything, and passes over `size` further bytes that were consumed elsewhere.
  void Bypass(int64_t size);

  int64_t released() const { return released_; }
  int64_t fetched_end() const { return held_start_ + static_cast<int64_t>(held_.size()); }
  // Whether kEnd was returned because more than kMaxJsonValueBytes would have been held.
  bool overflowed() const { return overflowed_; }

 private:
  bool FetchThrough(int64_t offset);

  std::function<bool(std::string&)> fetch_;
  std::string held_;
  int64_t held_start_ = 0;
  int64_t released_ = 0;
  bool overflowed_ = false;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_JSON_CURSOR_H_
