#include "trace_schema/readers/format.h"
#include "trace_schema/readers/pytorch/execution_trace.h"
#include "trace_schema/readers/pytorch/kineto.h"

namespace commreplay {

std::span<const StreamFormat> StreamFormats() {
  static const std::vector<StreamFormat> formats = {};
  return formats;
}

std::vector<std::unique_ptr<JsonReader>> NewJsonReaders() {
  std::vector<std::unique_ptr<JsonReader>> readers;
  readers.push_back(pytorch::NewExecutionTraceReader());
  readers.push_back(pytorch::NewKinetoReader());
  return readers;
}

std::string_view FormatNames() { return "PyTorch execution traces or profiler (Kineto) traces"; }

}  // namespace commreplay
