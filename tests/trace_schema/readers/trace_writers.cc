#include "tests/trace_schema/readers/trace_writers.h"

#include <utility>

#include "fmt/format.h"
#include "fmt/ranges.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

std::string Joined(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string SideJson(const Values& values) {
  std::vector<std::string> texts;
  std::vector<std::string> types;
  for (const Value& value : values) {
    texts.push_back(value.json);
    types.push_back('"' + value.type + '"');
  }
  return fmt::format(R"({{"values": [{}], "types": [{}]}})", Joined(texts), Joined(types));
}

}  // namespace

Value::Value(std::string text, std::string type_name)
    : json(std::move(text)), type(std::move(type_name)) {}

Value Floats(int64_t storage, int64_t elements, int64_t offset, std::string_view device) {
  return {fmt::format(R"([1, {}, {}, {}, 4, "{}"])", storage, offset, elements, device),
          "Tensor(float)"};
}

Value List(const Values& items) {
  std::vector<std::string> texts;
  std::vector<std::string> types;
  for (const Value& item : items) {
    texts.push_back(item.json);
    types.push_back(item.type);
  }
  return {"[" + Joined(texts) + "]", "GenericList[" + Joined(types, ",") + "]"};
}

Value Text(std::string_view text) { return {fmt::format("\"{}\"", text), "String"}; }

TraceWriter& TraceWriter::Add(std::string_view name, const Values& inputs, const Values& outputs) {
  nodes_.push_back(fmt::format(
      R"({{"id": {0}, "name": "{1}", "ctrl_deps": 0, "inputs": {2}, "outputs": {3}, "attrs": [)"
      R"({{"name": "rf_id", "value": {0}}}, {{"name": "tid", "value": {4}}}]}})",
      nodes_.size() + 1, name, SideJson(inputs), SideJson(outputs), thread_));
  return *this;
}

TraceWriter& TraceWriter::Add(const Record& record) {
  Values inputs = record.input;
  inputs.insert(inputs.end(),
                {List({record.sequence, record.point_to_point ? "true" : "false"}),
                 List({Text(record.group), Text(record.group == "0" ? "default_pg" : "undefined")}),
                 record.rank, Text(record.name), record.input_splits, record.output_splits, 0, 1,
                 record.size});
  return Add("record_param_comms", inputs, record.output);
}

TraceWriter& TraceWriter::AllReduce(int sequence, const Value& tensor, int rank) {
  return Add(Record{"allreduce", sequence, rank, {List({tensor})}, {List({tensor})}});
}

TraceWriter& TraceWriter::OnThread(int thread) {
  thread_ = thread;
  return *this;
}

std::string TraceWriter::Json(int pid) const {
  return fmt::format(R"({{"schema": "1.1.1-chakra.0.0.4", "pid": {}, "nodes": [{}]}})", pid,
                     Joined(nodes_, ",\n"));
}

ProfileWriter& ProfileWriter::Event(std::string_view category, std::string_view name, double start,
                                    double duration, std::string_view args, int thread) {
  events_.push_back(fmt::format(
      R"("ph": "X", "cat": "{}", "name": "{}", "tid": {}, "ts": {}, "dur": {}, "args": {{{}}})",
      category, name, thread, start, duration, args));
  return *this;
}

ProfileWriter& ProfileWriter::Host(std::string_view name, double start, double duration,
                                   std::string_view args, int thread) {
  return Event("cpu_op", name, start, duration, args, thread);
}

ProfileWriter& ProfileWriter::Kernel(std::string_view name, double launched, double start,
                                     double duration, int stream, int thread) {
  const std::string args =
      fmt::format(R"("correlation": {}, "stream": {})", 1000 + events_.size(), stream);
  Event("cuda_runtime", "cudaLaunchKernel", launched, 1, args, thread);
  return Event("kernel", name, start, duration, args, stream);
}

ProfileWriter& ProfileWriter::AllReduce(double start, int elements, double duration,
                                        int record_function_id) {
  Host("record_param_comms", start, 10,
       fmt::format(R"("Collective name": "allreduce", "dtype": "Float", "In msg nelems": {0}, )"
                   R"("Out msg nelems": {0}, "Record function id": {1})",
                   elements, record_function_id));
  return Kernel("ncclDevKernel_Generic", start + 5, start + 20, duration);
}

std::string ProfileWriter::Json(std::string_view top, int pid) const {
  std::vector<std::string> events;
  for (const std::string& event : events_)
    events.push_back(fmt::format(R"({{"pid": {}, {}}})", pid, event));
  return fmt::format(R"({{"schemaVersion": 1, "traceEvents": [{}], {}}})", Joined(events, ",\n"),
                     top);
}

absl::StatusOr<Job> ReadPaths(const std::vector<std::string>& paths, const ReadOptions& options) {
  Job job;
  Notes notes;
  CR_RETURN_IF_ERROR(ReadJob(paths, options, notes, [&](RankRecord record) {
    AddNotes(notes, record.notes);
    job.ranks.push_back(std::move(record));
    return absl::OkStatus();
  }));
  job.notes = Lines(notes);
  return job;
}

absl::StatusOr<Job> ReadFolder(const std::map<std::string, std::string>& files) {
  const ScratchDirectory folder;
  for (const auto& [name, contents] : files) folder.Write(name, contents);
  return ReadPaths({folder.path()}, {.threads = 2});
}

RankRecord ReadOne(const std::string& json) {
  absl::StatusOr<Job> job = ReadFolder({{"trace.json", json}});
  EXPECT_TRUE(job.ok()) << job.status();
  return job.ok() ? std::move(job->ranks.at(0)) : RankRecord();
}

std::string Sketch(const RankRecord& record) {
  std::vector<std::string> calls;
  for (const RecordedCall& call : record.calls) {
    std::vector<std::string> ops;
    for (const Op& op : call.ops) {
      ops.push_back(fmt::format("{} {}>{}", Name(op.kind), op.input, op.output));
      if (Info(op.kind).has_partner()) ops.back() += fmt::format(" @{}", op.root_or_peer);
    }
    calls.push_back(Joined(ops));
  }
  return Joined(calls, "; ");
}

std::string Lines(const Notes& notes) {
  std::string lines;
  for (const Note& note : notes) lines += note.kind + ": " + note.message + "\n";
  return lines;
}

}  // namespace commreplay
