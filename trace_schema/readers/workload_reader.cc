#include "trace_schema/readers/workload_reader.h"

#include <utility>

#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/workload_file/workload_file.h"

namespace commreplay {
namespace {

absl::StatusOr<std::vector<FileRecord>> Read(const InputStream& stream, const FileOptions&) {
  std::vector<FileRecord> records(1);
  records[0].summary = {.format = "workload file", .role = Role::kWorkload};
  // Decoding refuses what is past the limit.
  CR_RETURN_IF_ERROR(ReadUpTo(stream.bytes, kMaxWorkloadBytes, records[0].workload));
  return records;
}

}  // namespace

StreamFormat WorkloadFileFormat() {
  return {[](std::string_view head) { return head.starts_with(kWorkloadMagic); }, Read};
}

}  // namespace commreplay
