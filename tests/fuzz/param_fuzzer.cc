// Checks that no JSON crashes the readers of PARAM traces and Chakra group files, and that what
// they accept can be made a program.

#include <cstdint>
#include <string_view>
#include <utility>

#include "trace_schema/link/unlinked_rank.h"
#include "trace_schema/readers/chakra/chakra_trace.h"
#include "trace_schema/readers/param/basic_trace.h"

namespace commreplay {
namespace {

void Read(std::string_view text, JsonReader& reader) {
  MemorySource source(text);
  Notes notes;
  const JsonStreamOptions options{.salvage = true, .window_bytes = 4096};
  if (!StreamJson(source, options, reader, notes).ok() || !reader.Recognised()) return;
  absl::StatusOr<std::vector<FileRecord>> files = reader.Finish();
  if (files.ok()) BuildUnlinkedRank(std::move(files->back().record)).IgnoreError();
}

}  // namespace
}  // namespace commreplay

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  commreplay::Read(text, *commreplay::param::NewBasicTraceReader("all.json"));
  commreplay::Read(text, *commreplay::param::NewBasicTraceReader("1.json"));
  commreplay::Read(text, *commreplay::chakra::NewGroupFileReader("groups.json"));
  return 0;
}
