#include "replay/launch/through_mpirun.h"

#include <sys/ioctl.h>

#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "replay/os/failure.h"
#include "trace_schema/model/units.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Linux allows one variable 128 KiB.
constexpr size_t kTaskPieceBytes = 64 << 10;
// Open MPI's daemons forward what they find in the pipe, 4,096 bytes at a time, and other ranks'
// output may come between two such blocks. So a line is shorter, and goes into an empty pipe.
constexpr size_t kReportPieceBytes = 3 << 10;
constexpr Nanos kDrainPatience = 500ms;
// A line is "MARK REPORT PIECES TEXT".
constexpr std::string_view kReportMark = "commreplay-report ";

// mpirun exports such names by itself. It refuses -x where a site has set mca_base_env_list.
std::string TaskVariable(size_t piece) { return fmt::format("OMPI_COMMREPLAY_TASK_{}", piece); }

std::vector<std::string> PiecesOf(std::string_view bytes, size_t size) {
  return absl::StrSplit(absl::Base64Escape(std::string(bytes)), absl::ByLength(size));
}

void AwaitEmptyPipe(int stream) {
  const Clock::time_point deadline = Clock::now() + kDrainPatience;
  for (int unread = 0; ioctl(stream, FIONREAD, &unread) == 0 && unread > 0;) {
    if (Clock::now() > deadline) return;
    std::this_thread::sleep_for(200us);
  }
}

}  // namespace

void ExportTask(std::string_view bytes, Variables& environment) {
  const std::vector<std::string> pieces = PiecesOf(bytes, kTaskPieceBytes);
  for (size_t piece = 0; piece < pieces.size(); ++piece)
    environment[TaskVariable(piece)] = pieces[piece];
}

std::optional<std::string> ImportTask() {
  std::string text;
  for (size_t piece = 0; const char* value = std::getenv(TaskVariable(piece).c_str()); ++piece)
    text += value;
  std::string bytes;
  if (text.empty() || !absl::Base64Unescape(text, &bytes)) return std::nullopt;
  return bytes;
}

bool ForwardReport(int stream, std::string_view bytes) {
  std::random_device random;
  const std::string report = fmt::format("{:x}{:x}", random(), random());
  const std::vector<std::string> pieces = PiecesOf(bytes, kReportPieceBytes);
  for (const std::string& piece : pieces) {
    AwaitEmptyPipe(stream);
    if (!WriteAll(stream, fmt::format("{}{} {} {}\n", kReportMark, report, pieces.size(), piece)))
      return false;
  }
  // So that the report is on its way before the news of this process's end.
  AwaitEmptyPipe(stream);
  return true;
}

std::vector<std::string> TakeForwardedReports(std::string& errors) {
  std::vector<std::string> reports;
  std::map<std::string, std::pair<size_t, std::string>> arriving;
  std::string rest;
  size_t at = 0;
  for (size_t mark = 0; (mark = errors.find(kReportMark, at)) != std::string::npos;) {
    rest += errors.substr(at, mark - at);
    const size_t end = std::min(errors.find('\n', mark), errors.size());
    at = std::min(end + 1, errors.size());
    const std::vector<std::string> fields = absl::StrSplit(errors.substr(mark, end - mark), ' ');
    if (fields.size() != 4 || end == errors.size()) continue;
    auto& [count, text] = arriving[fields[1]];
    text += fields[3];
    if (std::string bytes;
        std::to_string(++count) == fields[2] && absl::Base64Unescape(text, &bytes)) {
      reports.push_back(std::move(bytes));
    }
  }
  errors = rest + errors.substr(at);
  return reports;
}

}  // namespace commreplay
