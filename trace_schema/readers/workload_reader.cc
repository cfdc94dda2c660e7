#include "trace_schema/readers/workload_reader.h"

#include <utility>

#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

absl::StatusOr<std::vector<FileRecord>> Read(const InputStream& stream, const FileOptions&) {
  constexpr size_t kChunk = size_t{1} << 20;
  std::vector<FileRecord> records(1);
  records[0].summary = {.format = "workload file", .role = Role::kWorkload};
  std::string& contents = records[0].workload;
  // Decoding refuses what is past the limit.
  for (size_t got = kChunk; got == kChunk && contents.size() <= kMaxWorkloadBytes;) {
    const size_t before = contents.size();
    contents.resize(before + kChunk);
    const FillResult filled = Fill(stream.bytes, std::span(contents).subspan(before));
    CR_RETURN_IF_ERROR(filled.status);
    got = filled.size;
    contents.resize(before + got);
  }
  return records;
}

}  // namespace

StreamFormat WorkloadFileFormat() {
  return {[](std::string_view head) { return head.starts_with(kWorkloadMagic); }, Read};
}

}  // namespace commreplay
