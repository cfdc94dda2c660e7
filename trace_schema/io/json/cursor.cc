#include "trace_schema/io/json/cursor.h"

#include "trace_schema/io/io_limits.h"

namespace commreplay {

void JsonCursor::Bypass(int64_t size) {
  released_ = held_start_ = fetched_end() + size;
  held_.clear();
}

bool JsonCursor::FetchThrough(int64_t offset) {
  if (offset - released_ > kMaxJsonValueBytes) overflowed_ = true;
  if (overflowed_) return false;
  // Only when it frees more than it moves, which keeps the copying linear.
  if (released_ - held_start_ >= fetched_end() - released_) {
    held_.erase(0, released_ - held_start_);
    held_start_ = released_;
  }
  while (offset >= fetched_end()) {
    if (!fetch_(held_)) return false;
  }
  return true;
}

}  // namespace commreplay
