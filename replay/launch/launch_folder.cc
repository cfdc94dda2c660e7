#include "replay/launch/launch_folder.h"

#include <fcntl.h>
#include <unistd.h>
#include <cerrno>
#include <chrono>
#include <cstring>

#include "replay/launch/rank_environment.h"
#include "replay/launch/through_mpirun.h"
#include "replay/launch/torchrun.h"
#include "replay/os/failure.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr char kReportExtension[] = ".report";

// It does not truncate, so that a report can be replaced on a disk that has since filled up. Decode
// ignores what is left of a longer message.
absl::Status WriteInPlace(const std::filesystem::path& path, std::string_view bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const bool written = file >= 0 && WriteAll(file, bytes);
  if (file >= 0 && close(file) == 0 && written) return absl::OkStatus();
  const int error = errno;
  return RunError("cannot write {}: {}", Printable(path.string()), std::strerror(error));
}

// Changes the contents, which a network file system shows sooner than a new time or a new file.
void Stamp(const std::filesystem::path& path) {
  WriteInPlace(path, std::to_string(Clock::now().time_since_epoch().count())).IgnoreError();
}

// The file is not the user's input.
absl::StatusOr<std::string> ReadOwnFile(const std::filesystem::path& path) {
  absl::StatusOr<std::string> bytes = ReadFile(path);
  return bytes.ok() ? bytes : RunError("{}", Message(bytes.status()));
}

template <typename Value>
absl::StatusOr<Value> ReadEncoded(const std::filesystem::path& path) {
  CR_ASSIGN_OR_RETURN(const std::string bytes, ReadOwnFile(path));
  return Decode<Value>(bytes);
}

}  // namespace

LaunchFolder LaunchFolder::OfWorker(const std::string& path) {
  if (!ImportTask()) return {path};
  // A rank later points its standard error elsewhere.
  return {path, fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
}

absl::Status LaunchFolder::WriteTask(std::string_view encoded) const {
  return WriteInPlace(path / "task", encoded);
}

absl::StatusOr<WorkerTask> LaunchFolder::ReadTask() const {
  const std::optional<std::string> imported = ImportTask();
  if (imported) CR_RETURN_IF_ERROR(EnterTorchrunFolder());
  absl::StatusOr<WorkerTask> task =
      imported ? Decode<WorkerTask>(*imported) : ReadEncoded<WorkerTask>(path / "task");
  if (!task.ok()) return Followed(task.status(), "; every host must be able to reach that folder");
  Stamp(path / "arrival");
  return task;
}

std::string LaunchFolder::ReadArrival() const { return ReadFile(path / "arrival").value_or(""); }

absl::StatusOr<std::vector<std::string>> LaunchFolder::WriteEnvironment(
    const Variables& defaults) const {
  const std::filesystem::path script = path / "environment";
  CR_RETURN_IF_ERROR(WriteInPlace(script, ScriptWithDefaults(defaults)));
  return std::vector<std::string>{"/bin/sh", script.string()};
}

absl::Status LaunchFolder::WritePlan(GlobalRank rank, const RankPlan& plan) const {
  return WriteInPlace(path / fmt::format("plan-{}", rank), Encode(plan));
}

absl::StatusOr<std::string> LaunchFolder::ReadPlan(GlobalRank rank) const {
  return ReadOwnFile(path / fmt::format("plan-{}", rank));
}

absl::Status LaunchFolder::WriteWorkload(const Workload& workload) const {
  return WriteInPlace(path / "workload", Encode(workload));
}

absl::StatusOr<Workload> LaunchFolder::ReadWorkload() const {
  return ReadEncoded<Workload>(path / "workload");
}

absl::Status LaunchFolder::WriteReport(RankReport report) const {
  report.written_at = std::chrono::system_clock::now().time_since_epoch();
  if (report.outcome && !report.outcome->ok()) WriteInPlace(path / "failure", "").IgnoreError();
  const std::string bytes = Encode(report);
  // Both, since Open MPI 5 may forward nothing more once it is ending the job.
  absl::Status written =
      WriteInPlace(path / fmt::format("{}{}", report.rank, kReportExtension), bytes);
  return report_stream && ForwardReport(*report_stream, bytes) ? absl::OkStatus() : written;
}

RankReports LaunchFolder::ReadReports(std::string& errors) const {
  RankReports reports;
  const auto keep_latest = [&](const absl::StatusOr<RankReport>& report) {
    if (report.ok() && report->written_at >= reports[report->rank].written_at)
      reports[report->rank] = *report;
  };
  for (const std::string& bytes : TakeForwardedReports(errors))
    keep_latest(Decode<RankReport>(bytes));
  std::error_code unreadable;
  for (const auto& file : std::filesystem::directory_iterator(path, unreadable)) {
    if (file.path().extension() == kReportExtension)
      keep_latest(ReadEncoded<RankReport>(file.path()));
  }
  return reports;
}

bool LaunchFolder::ShowsFailure() const {
  std::error_code absent;
  return std::filesystem::exists(path / "failure", absent);
}

void LaunchFolder::WriteHeartbeat() const { Stamp(path / "heartbeat"); }

std::string LaunchFolder::ReadHeartbeat() const {
  return ReadFile(path / "heartbeat").value_or("");
}

std::filesystem::path LaunchFolder::Log(const WorkerTask& task) const {
  return task.iteration_log.empty() ? path / "iterations"
                                    : std::filesystem::path(task.iteration_log);
}

}  // namespace commreplay
