// Measures how fast traces are read, and in how much memory. See docs/performance.md.

#include <archive.h>
#include <archive_entry.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "simdjson.h"
#include "tools/benchmarks/generated_traces.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/json_stream.h"
#include "trace_schema/link/join/read_job.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

constexpr int kRuns = 5;
constexpr int64_t kMegabyte = 1000 * 1000;

struct Format {
  std::string_view name;
  int64_t (*write)(std::ostream&, int64_t);
};
constexpr Format kFormats[] = {{"execution", WriteExecutionTrace}, {"kineto", WriteKinetoTrace}};

absl::Status Gzip(const std::string& plain, const std::string& packed) {
  const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(),
                                                                       archive_write_free);
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  bool written = archive_write_set_format_raw(writer.get()) == ARCHIVE_OK &&
                 archive_write_add_filter_gzip(writer.get()) == ARCHIVE_OK &&
                 archive_write_open_filename(writer.get(), packed.c_str()) == ARCHIVE_OK &&
                 archive_write_header(writer.get(), entry.get()) == ARCHIVE_OK;
  std::ifstream in(plain);
  std::string block(size_t{64} << 10, 0);
  while (written && in.read(block.data(), std::ssize(block)).gcount() > 0) {
    written = archive_write_data(writer.get(), block.data(), in.gcount()) >= 0;
  }
  if (written && archive_write_close(writer.get()) == ARCHIVE_OK) return absl::OkStatus();
  return RunError("cannot write {}", packed);
}

// Looks up each element's name, and keeps nothing.
class NameVisitor : public JsonVisitor {
 public:
  Handling OnKey(std::string_view) override { return Handling::kStream; }
  absl::Status OnValue(std::string_view, JsonView) override { return absl::OkStatus(); }
  std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<Batch>(); }

 private:
  struct Batch : JsonBatch {
    absl::Status Add(JsonView element) override {
      return element.Find("name").exists() ? absl::OkStatus()
                                           : InputError("an element has no name");
    }
    absl::Status Commit() override { return absl::OkStatus(); }
  };
};

// Drops one comma from each read, so that every window needs repair.
class DamagingSource : public ByteSource {
 public:
  explicit DamagingSource(ByteSource& source) : source_(source) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    CR_ASSIGN_OR_RETURN(const size_t size, source_.Read(buffer));
    const size_t comma = std::string_view(buffer.data(), size).find(",\n");
    if (comma != std::string_view::npos) buffer[comma] = ' ';
    return size;
  }

 private:
  ByteSource& source_;
};

absl::Status StreamOnly(const std::string& path, bool damage) {
  return ForEachStream({path}, [&](const InputStream& stream) {
    DamagingSource damaged(stream.bytes);
    NameVisitor visitor;
    Notes notes;
    return StreamJson(damage ? damaged : stream.bytes, {}, visitor, notes);
  });
}

absl::Status ReadWholeJob(const std::string& path, int threads, int64_t expected_calls) {
  Notes notes;
  int64_t calls = 0;
  CR_RETURN_IF_ERROR(ReadJob({&path, 1}, {.threads = threads}, notes, [&](RankRecord record) {
    calls += std::ssize(record.calls);
    return absl::OkStatus();
  }));
  if (calls == expected_calls) return absl::OkStatus();
  return RunError("read {} calls of {}", calls, expected_calls);
}

// The yardstick. Its best run reuses the parser's memory, and no run reads the file.
class BareSimdjson {
 public:
  absl::Status Parse(const std::string& path) {
    if (text_.size() == 0 && simdjson::padded_string::load(path).get(text_)) {
      return RunError("cannot load {}", path);
    }
    return parser_.parse(text_).error() ? RunError("{} is not JSON", path) : absl::OkStatus();
  }

 private:
  simdjson::padded_string text_;
  simdjson::dom::parser parser_;
};

absl::Status PrintBestRun(const std::string& label, int64_t bytes,
                          const std::function<absl::Status()>& read) {
  using Clock = std::chrono::steady_clock;
  double wall_rate = 0;
  double cpu_rate = 0;
  rusage usage{};
  for (int run = 0; run < kRuns; ++run) {
    const Clock::time_point wall_start = Clock::now();
    const std::clock_t cpu_start = std::clock();
    CR_RETURN_IF_ERROR(read());
    const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
    const double wall_seconds = std::chrono::duration<double>(Clock::now() - wall_start).count();
    wall_rate = std::max(wall_rate, static_cast<double>(bytes) / kMegabyte / wall_seconds);
    cpu_rate = std::max(cpu_rate, static_cast<double>(bytes) / kMegabyte / cpu_seconds);
    // Later runs would add what the allocator keeps of earlier ones.
    if (run == 0) getrusage(RUSAGE_SELF, &usage);
  }
  fmt::print("  {:<28}{:>10.0f}{:>10.0f}{:>10}\n", label, wall_rate, cpu_rate,
             usage.ru_maxrss / 1024);
  return absl::OkStatus();
}

// In a process of its own, so that the peak memory is this case's alone.
absl::Status Measure(const std::string& label, int64_t bytes,
                     const std::function<absl::Status()>& read) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    const absl::Status status = PrintBestRun(label, bytes, read);
    if (!status.ok()) fmt::print(stderr, "{}\n", Message(status));
    std::fflush(stdout);
    std::_Exit(status.ok() ? 0 : 1);
  }
  int outcome = 0;
  if (child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0) return absl::OkStatus();
  return RunError("\"{}\" failed", label);
}

absl::Status MeasureFormat(const Format& format, int64_t megabytes, const fs::path& folder) {
  const std::string plain = folder / "rank-0.json";
  const std::string packed = plain + ".gz";
  std::ofstream out(plain);
  const int64_t calls = format.write(out, megabytes * kMegabyte);
  if (!out.flush()) return RunError("cannot write {}", plain);
  CR_RETURN_IF_ERROR(Gzip(plain, packed));
  const auto bytes = static_cast<int64_t>(fs::file_size(plain));
  fmt::print("{} trace: {} MB ({} MB in gzip), {} calls\n", format.name, bytes / kMegabyte,
             fs::file_size(packed) / kMegabyte, calls);
  fmt::print("  {:<28}{:>10}{:>10}{:>10}\n", "", "wall MB/s", "CPU MB/s", "peak MiB");

  BareSimdjson bare;
  CR_RETURN_IF_ERROR(Measure("bare simdjson, in memory", bytes, [&] { return bare.Parse(plain); }));
  CR_RETURN_IF_ERROR(Measure("windows only", bytes, [&] { return StreamOnly(plain, false); }));
  CR_RETURN_IF_ERROR(
      Measure("windows only, all damaged", bytes, [&] { return StreamOnly(plain, true); }));
  for (const std::string& path : {plain, packed}) {
    for (const int threads : {1, 2}) {
      const std::string label = fmt::format("reader, {} thread{}{}", threads,
                                            threads > 1 ? "s" : "", path == packed ? ", gzip" : "");
      CR_RETURN_IF_ERROR(Measure(label, bytes, [&] { return ReadWholeJob(path, threads, calls); }));
    }
  }
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  int64_t megabytes = 200;
  const bool sized = arguments.empty() || (absl::SimpleAtoi(arguments[0], &megabytes) &&
                                           megabytes > 0 && megabytes <= kMegabyte);
  const Format* const only =
      arguments.size() == 2 ? std::ranges::find(kFormats, arguments[1], &Format::name) : nullptr;
  if (!sized || arguments.size() > 2 || only == std::end(kFormats)) {
    return InputError(
        "usage: reading_benchmark [MEGABYTES]                  measures\n"
        "       reading_benchmark MEGABYTES execution|kineto   prints a trace");
  }
  if (only != nullptr) {
    only->write(std::cout, megabytes * kMegabyte);
    return std::cout.flush() ? absl::OkStatus() : RunError("cannot write the trace");
  }
  std::string folder = fs::temp_directory_path() / "reading_benchmark.XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return RunError("cannot create {}", folder);
  absl::Status status;
  for (const Format& format : kFormats) status.Update(MeasureFormat(format, megabytes, folder));
  fs::remove_all(folder);
  return status;
}

}  // namespace
}  // namespace commreplay

int main(int argc, char** argv) {
  const absl::Status status = commreplay::Run({argv + 1, argv + argc});
  if (status.ok()) return 0;
  fmt::print(stderr, "{}\n", commreplay::Message(status));
  return commreplay::IsInputError(status) ? 2 : 3;
}
