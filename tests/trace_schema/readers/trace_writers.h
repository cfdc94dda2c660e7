#ifndef COMMREPLAY_TESTS_TRACE_SCHEMA_READERS_TRACE_WRITERS_H_
#define COMMREPLAY_TESTS_TRACE_SCHEMA_READERS_TRACE_WRITERS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/join/read_job.h"

// Writes small PyTorch traces for tests, and reads them back.

namespace commreplay {

// An argument of a node, as JSON.
struct Value {
  // Most arguments need no type.
  Value(const char* text) : json(text) {}                  // NOLINT(google-explicit-constructor)
  Value(int64_t number) : json(std::to_string(number)) {}  // NOLINT(google-explicit-constructor)
  Value(int number) : json(std::to_string(number)) {}      // NOLINT(google-explicit-constructor)
  Value(std::string text, std::string type_name);

  std::string json;
  std::string type;
};
using Values = std::vector<Value>;

Value Floats(int64_t storage, int64_t elements, int64_t offset = 0,
             std::string_view device = "cuda:0");
Value List(const Values& items);
Value Text(std::string_view text);
inline constexpr const char* kObject = "\"<Object>\"";

// A record_param_comms node in the layout of late 2024, on a group of ranks 0 to `size` - 1.
struct Record {
  std::string name;
  int sequence = 1;
  int rank = 0;
  // None or one.
  Values input;
  Values output;
  const char* input_splits = "[]";
  const char* output_splits = "[]";
  bool point_to_point = false;
  std::string group = "0";
  int size = 2;
};

// Nodes get rising ids, which are also their record function ids. None has a parent in the file.
class TraceWriter {
 public:
  TraceWriter& Add(std::string_view name, const Values& inputs = {}, const Values& outputs = {});
  TraceWriter& Add(const Record& record);
  TraceWriter& AllReduce(int sequence, const Value& tensor, int rank = 0);
  // For the nodes that follow.
  TraceWriter& OnThread(int thread);

  std::string Json(int pid = 100) const;

 private:
  std::vector<std::string> nodes_;
  int thread_ = 1;
};

// Times are in microseconds. `args` and `top` are fields of an object, as JSON.
class ProfileWriter {
 public:
  ProfileWriter& Host(std::string_view name, double start, double duration,
                      std::string_view args = "", int thread = 7);
  ProfileWriter& Event(std::string_view category, std::string_view name, double start,
                       double duration, std::string_view args, int thread = 7);
  // A launch at `launched`, and its kernel.
  ProfileWriter& Kernel(std::string_view name, double launched, double start, double duration,
                        int stream = 20, int thread = 7);
  // A record from `start` to `start` + 10, with a kernel from `start` + 20.
  ProfileWriter& AllReduce(double start, int elements, double duration, int record_function_id = 0);

  std::string Json(std::string_view top = R"("distributedInfo": {"rank": 0, "world_size": 2})",
                   int pid = 100) const;

 private:
  std::vector<std::string> events_;
};

struct Job {
  std::vector<RankRecord> ranks;
  // Those of the job and of all ranks, as "kind: message" lines.
  std::string notes;
};

absl::StatusOr<Job> ReadPaths(const std::vector<std::string>& paths,
                              const ReadOptions& options = {});
// Reads a folder with these files.
absl::StatusOr<Job> ReadFolder(const std::map<std::string, std::string>& files);
// Fails the test if the file cannot be read.
RankRecord ReadOne(const std::string& json);

// Such as "all_gather 4>8, recv 0>2 @1", with "; " between calls.
std::string Sketch(const RankRecord& record);
std::string Lines(const Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TESTS_TRACE_SCHEMA_READERS_TRACE_WRITERS_H_
