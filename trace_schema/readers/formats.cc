#include "trace_schema/readers/chakra/chakra_trace.h"
#include "trace_schema/readers/chakra/group_file.h"
#include "trace_schema/readers/format.h"
#include "trace_schema/readers/param/basic_trace.h"
#include "trace_schema/readers/pytorch/execution_trace.h"
#include "trace_schema/readers/pytorch/kineto.h"

namespace commreplay {

std::span<const StreamFormat> StreamFormats() {
  static const std::vector<StreamFormat> formats = {chakra::TraceFormat()};
  return formats;
}

std::vector<std::unique_ptr<JsonReader>> NewJsonReaders(std::string_view file_name) {
  std::vector<std::unique_ptr<JsonReader>> readers;
  readers.push_back(pytorch::NewExecutionTraceReader());
  readers.push_back(pytorch::NewKinetoReader());
  readers.push_back(param::NewBasicTraceReader(file_name));
  readers.push_back(chakra::NewGroupFileReader(file_name));
  return readers;
}

std::string_view FormatNames() {
  return "PyTorch execution traces, profiler (Kineto) traces, or Chakra or PARAM traces";
}

}  // namespace commreplay
