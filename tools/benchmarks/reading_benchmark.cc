// Writes traces, and times one reading of them. speed/reading.py makes a table of that.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "simdjson.h"
#include "tools/benchmarks/generated_traces.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/json/stream.h"
#include "trace_schema/link/join/read_job.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Clock = std::chrono::steady_clock;
using Arguments = std::span<const std::string>;

absl::Status Usage() {
  return InputError(
      "usage: reading_benchmark write execution|kineto|gpu-bound MEGABYTES [RANK WORLD_SIZE]\n"
      "         prints a trace\n"
      "       reading_benchmark read THREADS PATH\n"
      "         reads a job as every command does\n"
      "       reading_benchmark parse FILE\n"
      "         reads and validates the JSON as every command does, and decodes nothing\n"
      "       reading_benchmark names FILE\n"
      "         visits the name of each node or event with simdjson, in memory");
}

absl::StatusOr<int> NumberOf(const std::string& text, int least) {
  int number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < least) return Usage();
  return number;
}

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Not from getrusage, which counts what the parent held when it started this process.
absl::StatusOr<double> PeakMebibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  if (status >> kibibytes) return kibibytes / 1024;
  return RunError("/proc/self/status gives no peak memory");
}

absl::Status Write(Arguments arguments) {
  if (arguments.size() != 2 && arguments.size() != 4) return Usage();
  const bool gpu_bound = arguments[0] == "gpu-bound";
  if (arguments[0] != "execution" && arguments[0] != "kineto" && !gpu_bound) return Usage();
  CR_ASSIGN_OR_RETURN(const int megabytes, NumberOf(arguments[1], 1));
  GeneratedRank rank{.bytes = int64_t{1'000'000} * megabytes, .gpu_bound = gpu_bound};
  if (arguments.size() == 4) {
    CR_ASSIGN_OR_RETURN(rank.rank, NumberOf(arguments[2], 0));
    CR_ASSIGN_OR_RETURN(rank.world_size, NumberOf(arguments[3], rank.rank + 1));
  }
  // A pipe's reader is woken for each write.
  static std::array<char, size_t{64} << 10> buffer;
  std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size());
  const auto write = arguments[0] == "execution" ? WriteExecutionTrace : WriteKinetoTrace;
  const int64_t calls = write(std::cout, rank);
  if (!std::cout.flush()) return RunError("cannot write the trace");
  fmt::print(stderr, "{{\"calls\": {}}}\n", calls);
  return absl::OkStatus();
}

absl::Status Read(Arguments arguments) {
  if (arguments.size() != 2) return Usage();
  CR_ASSIGN_OR_RETURN(const int threads, NumberOf(arguments[0], 1));
  Notes notes;
  size_t calls = 0;
  const Clock::time_point start = Clock::now();
  CR_RETURN_IF_ERROR(
      ReadJob(arguments.last(1), {.threads = threads}, notes, [&](RankRecord record) {
        calls += record.calls.size();
        return absl::OkStatus();
      }));
  const double seconds = SecondsSince(start);
  CR_ASSIGN_OR_RETURN(const double peak, PeakMebibytes());
  fmt::print("{{\"seconds\": {}, \"peak_mib\": {}, \"calls\": {}}}\n", seconds, peak, calls);
  return absl::OkStatus();
}

class IdleVisitor : public JsonVisitor {
 public:
  Handling OnKey(std::string_view) override { return Handling::kStream; }
  absl::Status OnValue(std::string_view, JsonView) override { return absl::OkStatus(); }
  std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<IdleBatch>(); }

 private:
  class IdleBatch : public JsonBatch {
    absl::Status Add(JsonView) override { return absl::OkStatus(); }
    absl::Status Commit() override { return absl::OkStatus(); }
  };
};

// No reader that refuses damaged JSON can be faster than this.
absl::Status Parse(Arguments arguments) {
  if (arguments.size() != 1) return Usage();
  CR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, FindInputFiles(arguments));
  IdleVisitor visitor;
  Notes notes;
  const Clock::time_point start = Clock::now();
  for (const InputFile& file : files) {
    CR_RETURN_IF_ERROR(ForEachStream(file, [&](const InputStream& stream) {
      return StreamJson(stream.bytes, {}, visitor, notes);
    }));
  }
  fmt::print("{{\"seconds\": {}}}\n", SecondsSince(start));
  return absl::OkStatus();
}

// Returns the bytes of all names. simdjson throws if the text is no trace.
size_t VisitNames(const simdjson::padded_string& text, simdjson::ondemand::parser& parser) {
  size_t bytes = 0;
  simdjson::ondemand::document document = parser.iterate(text);
  for (simdjson::ondemand::field field : document.get_object()) {
    if (field.key() != "nodes" && field.key() != "traceEvents") continue;
    for (auto element : field.value().get_array()) {
      std::string_view name;
      if (element["name"].get(name) == simdjson::SUCCESS) bytes += name.size();
    }
  }
  return bytes;
}

// The best of a few passes: the later ones reuse the parser's memory, and none reads the file.
absl::Status Names(Arguments arguments) {
  constexpr int kPasses = 3;
  if (arguments.size() != 1) return Usage();
  double seconds = std::numeric_limits<double>::max();
  size_t bytes = 0;
  try {
    const simdjson::padded_string text = simdjson::padded_string::load(arguments[0]);
    simdjson::ondemand::parser parser;
    for (int pass = 0; pass < kPasses; ++pass) {
      const Clock::time_point start = Clock::now();
      bytes = VisitNames(text, parser);
      seconds = std::min(seconds, SecondsSince(start));
    }
  } catch (const simdjson::simdjson_error& error) {
    return InputError("{}: {}", arguments[0], error.what());
  }
  fmt::print("{{\"seconds\": {}, \"name_bytes\": {}}}\n", seconds, bytes);
  return absl::OkStatus();
}

absl::Status Run(Arguments arguments) {
  if (arguments.empty()) return Usage();
  if (arguments[0] == "write") return Write(arguments.subspan(1));
  if (arguments[0] == "read") return Read(arguments.subspan(1));
  if (arguments[0] == "parse") return Parse(arguments.subspan(1));
  if (arguments[0] == "names") return Names(arguments.subspan(1));
  return Usage();
}

}  // namespace
}  // namespace commreplay

int main(int argc, char** argv) {
  const absl::Status status = commreplay::Run(std::vector<std::string>(argv + 1, argv + argc));
  if (status.ok()) return 0;
  fmt::print(stderr, "{}\n", commreplay::Message(status));
  return commreplay::IsInputError(status) ? 2 : 3;
}
