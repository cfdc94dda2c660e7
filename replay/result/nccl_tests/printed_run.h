#ifndef COMMREPLAY_REPLAY_RESULT_NCCL_TESTS_PRINTED_RUN_H_
#define COMMREPLAY_REPLAY_RESULT_NCCL_TESTS_PRINTED_RUN_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/model/data_type.h"

// What nccl-tests wrote, before the collective and the number of ranks have been worked out.

namespace commreplay::nccl_tests {

struct PrintedRow {
  int64_t size = 0;
  int64_t count = 0;
  DataType type = DataType::kFloat32;
  // Empty or absent where the layout has no such column.
  std::string reduce_op;
  std::optional<int64_t> root;
  // Absent where it is the time on the CPU.
  std::optional<double> time_us;
  std::optional<double> in_place_us;
  double algorithm_gbps = 0;
  double bus_gbps = 0;
  // Absent where the data was not checked.
  std::optional<double> wrong;
  std::optional<double> wrong_in_place;
};

struct PrintedDevice {
  int64_t group = 0;
  std::string host;
  std::string name;
  // Its number and address on the host, as one text. May be empty.
  std::string slot;
};

struct PrintedRun {
  std::optional<int64_t> line;
  // Text that names the program, such as its path.
  std::string program;
  // The same from the text around the output, which may be about another run.
  std::string mentioned_program;
  std::string library_version;
  std::map<std::string, std::string> options;
  // By rank.
  std::map<int64_t, PrintedDevice> devices;
  std::vector<PrintedRow> rows;
  // Rows that began, and were cut short or mixed with other text.
  int64_t broken_rows = 0;
  // Its last lines say that some data was wrong.
  bool failed = false;
};

// Runs without rows are left out.
std::vector<PrintedRun> ParseText(std::string_view text);
// Absent if the document is another program's.
absl::StatusOr<std::optional<PrintedRun>> ParseJson(std::string_view text);

// From "float", "half" and so on.
std::optional<DataType> TypeNamed(std::string_view name);
// "2.29.2" for 22902.
std::string VersionOf(int64_t code);

}  // namespace commreplay::nccl_tests

#endif  // COMMREPLAY_REPLAY_RESULT_NCCL_TESTS_PRINTED_RUN_H_
