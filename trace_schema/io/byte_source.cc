#include "trace_schema/io/byte_source.h"

#include <vector>

#include "absl/strings/cord.h"

namespace commreplay {
namespace {

constexpr char kCutShortMark[] = "commreplay/cut_short";

}  // namespace

absl::StatusOr<size_t> MemorySource::Read(std::span<char> buffer) {
  const size_t size = rest_.copy(buffer.data(), buffer.size());
  rest_.remove_prefix(size);
  return size;
}

FillResult Fill(ByteSource& source, std::span<char> buffer) {
  size_t size = 0;
  while (size < buffer.size()) {
    const absl::StatusOr<size_t> read = source.Read(buffer.subspan(size));
    if (!read.ok()) return {size, read.status()};
    if (*read == 0) break;
    size += *read;
  }
  return {size, absl::OkStatus()};
}

absl::Status Drain(ByteSource& source) {
  std::vector<char> buffer(size_t{64} << 10);
  while (true) {
    const FillResult read = Fill(source, buffer);
    if (read.size < buffer.size()) return read.status;
  }
}

bool IsCutShort(const absl::Status& status) { return status.GetPayload(kCutShortMark).has_value(); }

absl::Status MarkCutShort(absl::Status status) {
  status.SetPayload(kCutShortMark, absl::Cord());
  return status;
}

}  // namespace commreplay
