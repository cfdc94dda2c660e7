#include "trace_schema/io/read_up_to.h"

namespace commreplay {

absl::Status ReadUpTo(ByteSource& source, size_t limit, std::string& bytes) {
  constexpr size_t kChunk = size_t{1} << 20;
  for (size_t got = kChunk; got == kChunk && bytes.size() <= limit;) {
    const size_t before = bytes.size();
    bytes.resize(before + kChunk);
    const FillResult filled = Fill(source, std::span(bytes).subspan(before));
    got = filled.size;
    bytes.resize(before + got);
    if (!filled.status.ok()) return filled.status;
  }
  return absl::OkStatus();
}

}  // namespace commreplay
