// Feeds the readers of flight recorder dumps, pickled or JSON, and of NCCL logs.

#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "trace_schema/readers/flight_recorder/flight_recorder.h"
#include "trace_schema/readers/flight_recorder/pickle.h"
#include "trace_schema/readers/nccl_log/nccl_log.h"

namespace commreplay {
namespace {

// Linking relies on these.
void CheckRecords(const absl::StatusOr<std::vector<FileRecord>>& files) {
  if (!files.ok()) return;
  for (const FileRecord& file : *files) {
    for (const RecordedCall& call : file.record.calls) {
      if (call.ops.empty() || call.group >= std::ssize(file.record.groups)) std::abort();
    }
  }
}

void Read(std::string_view bytes) {
  flight_recorder::ParsePickle(bytes).IgnoreError();
  for (const StreamFormat& format : {flight_recorder::PickledDumpFormat(), nccl_log::LogFormat()}) {
    MemorySource source(bytes);
    if (!format.recognises(bytes)) continue;
    CheckRecords(format.read({"input", bytes, source}, {.salvage = bytes.size() % 2 == 0}));
  }
  if (!bytes.starts_with('{')) return;
  MemorySource source(bytes);
  Notes notes;
  const auto reader = flight_recorder::NewJsonDumpReader();
  if (StreamJson(source, {}, *reader, notes).ok() && reader->Recognised()) {
    CheckRecords(reader->Finish());
  }
}

}  // namespace
}  // namespace commreplay

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  commreplay::Read({reinterpret_cast<const char*>(data), size});
  return 0;
}
