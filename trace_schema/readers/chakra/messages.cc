#include "trace_schema/readers/chakra/messages.h"

#include <algorithm>
#include <string>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay::chakra {
namespace {

constexpr size_t kLongestLength = 10;
constexpr size_t kReadBytes = size_t{64} << 10;

// The bytes from the current message on.
class Window {
 public:
  explicit Window(ByteSource& source) : source_(source) {}

  // At least `size` bytes, unless the source ends or fails first.
  std::string_view Peek(size_t size) {
    if (buffer_.size() - start_ < size && !ended_) {
      buffer_.erase(0, start_);
      start_ = 0;
      const size_t kept = buffer_.size();
      buffer_.resize(std::max(size, kReadBytes));
      const FillResult filled = Fill(source_, std::span(buffer_).subspan(kept));
      ended_ = !filled.status.ok() || kept + filled.size < buffer_.size();
      failure_ = filled.status;
      buffer_.resize(kept + filled.size);
    }
    return std::string_view(buffer_).substr(start_);
  }

  void Skip(size_t size) {
    start_ += size;
    offset_ += size;
  }

  uint64_t offset() const { return offset_; }
  const absl::Status& failure() const { return failure_; }

 private:
  ByteSource& source_;
  std::string buffer_;
  size_t start_ = 0;
  uint64_t offset_ = 0;
  bool ended_ = false;
  absl::Status failure_;
};

absl::Status StopEarly(const Window& window, bool salvage, Notes& notes) {
  if (!window.failure().ok() && !IsCutShort(window.failure())) return window.failure();
  if (!salvage) {
    return InputError(
        "the Chakra trace is cut short at byte {}; copy or convert it again, or pass --salvage to "
        "keep the nodes before that",
        window.offset());
  }
  AddNote(notes, NoteCode::kFileSalvaged,
          fmt::format("A Chakra trace is cut short at byte {}. The nodes before that are kept.",
                      window.offset()));
  return absl::OkStatus();
}

}  // namespace

bool TakeLength(std::string_view& bytes, uint64_t& length) {
  length = 0;
  for (size_t i = 0; i < std::min(bytes.size(), kLongestLength); ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    length |= uint64_t{byte & 0x7FU} << (7 * i);
    if (byte < 0x80) {
      bytes.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

absl::Status ForEachMessage(ByteSource& source, bool salvage, Notes& notes,
                            absl::FunctionRef<absl::Status(std::string_view)> visit) {
  Window window(source);
  while (true) {
    const std::string_view ahead = window.Peek(kLongestLength);
    if (ahead.empty() && window.failure().ok()) return absl::OkStatus();
    std::string_view rest = ahead;
    uint64_t length = 0;
    const bool has_length = TakeLength(rest, length);
    if (!has_length && ahead.size() < kLongestLength) return StopEarly(window, salvage, notes);
    if (!has_length || length > kMaxMessageBytes) {
      return InputError(
          "the message at byte {} passes the limit of 16 MiB; the file is damaged, so convert it "
          "again",
          window.offset());
    }
    // Only the header can be empty. Zeros are what a crash leaves of unwritten blocks.
    if (length == 0 && window.offset() > 0) return StopEarly(window, salvage, notes);
    const size_t prefix = ahead.size() - rest.size();
    const std::string_view frame = window.Peek(prefix + length);
    if (frame.size() < prefix + length) return StopEarly(window, salvage, notes);
    if (const absl::Status status = visit(frame.substr(prefix, length)); !status.ok()) {
      return InContext(status, fmt::format("at byte {}", window.offset()));
    }
    window.Skip(prefix + length);
  }
}

}  // namespace commreplay::chakra
