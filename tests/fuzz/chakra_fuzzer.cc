// Checks that no bytes crash the Chakra reader, and that what it accepts can be made a program.

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "trace_schema/link/unlinked_rank.h"
#include "trace_schema/readers/chakra/chakra_trace.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const commreplay::StreamFormat format = commreplay::chakra::TraceFormat();
  if (!format.recognises(bytes)) return 0;
  commreplay::MemorySource source(bytes);
  auto files = format.read({"trace.0.et", bytes, source}, {.salvage = true});
  if (!files.ok()) return 0;
  for (commreplay::FileRecord& file : *files) {
    for (const commreplay::RecordedCall& call : file.record.calls) {
      if (call.ops.empty() || call.group >= std::ssize(file.record.groups)) std::abort();
    }
    commreplay::BuildUnlinkedRank(std::move(file.record)).IgnoreError();
  }
  return 0;
}
