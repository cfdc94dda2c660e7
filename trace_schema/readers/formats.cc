#include <utility>
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/readers/chakra/chakra_trace.h"
#include "trace_schema/readers/flight_recorder/flight_recorder.h"
#include "trace_schema/readers/format.h"
#include "trace_schema/readers/nccl_log/nccl_log.h"
#include "trace_schema/readers/param/basic_trace.h"
#include "trace_schema/readers/pytorch/execution_trace/execution_trace.h"
#include "trace_schema/readers/pytorch/kineto/kineto.h"
#include "trace_schema/readers/trace_file.h"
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

std::span<const StreamFormat> StreamFormats() {
  static const std::vector<StreamFormat> formats = {WorkloadFileFormat(), chakra::TraceFormat(),
                                                    flight_recorder::PickledDumpFormat(),
                                                    nccl_log::LogFormat()};
  return formats;
}

std::vector<std::unique_ptr<JsonReader>> NewJsonReaders(std::string_view file_name) {
  std::vector<std::unique_ptr<JsonReader>> readers;
  readers.push_back(pytorch::NewExecutionTraceReader());
  readers.push_back(pytorch::NewKinetoReader());
  readers.push_back(flight_recorder::NewJsonDumpReader());
  readers.push_back(param::NewBasicTraceReader(file_name));
  readers.push_back(chakra::NewGroupFileReader(file_name));
  return readers;
}

std::string_view FormatNames() {
  return "PyTorch execution traces, profiler (Kineto) traces, flight recorder dumps, NCCL logs, or "
         "Chakra or PARAM traces";
}

StreamFormat WorkloadFileFormat() {
  return {[](std::string_view head) { return head.starts_with(kWorkloadMagic); }, Read};
}

}  // namespace commreplay
