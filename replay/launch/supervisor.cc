#include "replay/launch/supervisor.h"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "replay/os/failure.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Not every launcher ends a job when one of its ranks fails.
constexpr Nanos kTimeToWindUp = 4s;
// For a rank to report a signal that came to it and to this process together.
constexpr Nanos kTimeToReportSignal = 300ms;
// A look this late means that this process was suspended, and perhaps the ranks with it.
constexpr Nanos kLateLook = 3s;

}  // namespace

Supervisor::~Supervisor() {
  if (std::error_code ignored; !folder_.path.empty())
    std::filesystem::remove_all(folder_.path, ignored);
}

absl::Status Supervisor::Prepare(const WorkerTask& task, std::span<const RankPlan> plans) {
  CR_RETURN_IF_ERROR(CheckVariables(task.variables));
  std::error_code error;
  std::string path =
      std::filesystem::absolute(launch_.scratch_directory / ".commreplay-XXXXXX", error).string();
  if (mkdtemp(path.data()) == nullptr) {
    error.assign(errno, std::generic_category());
    const std::string problem = fmt::format(
        "cannot write in {}: {}", Printable(launch_.scratch_directory.string()), error.message());
    return IsFullDisk(error) ? RunError("{}", problem)
                             : InputError("{}; choose another folder", problem);
  }
  folder_.path = path;
  for (int32_t rank = 0; rank < std::ssize(plans); ++rank) {
    CR_RETURN_IF_ERROR(folder_.WritePlan(GlobalRank(rank), plans[rank]));
  }
  return folder_.WriteTask(task);
}

absl::StatusOr<WorkersEnd> Supervisor::Run(ProcessCommand launcher, Nanos patience,
                                           std::optional<Nanos> time_limit) {
  std::vector<std::string>& words = launcher.words;
  words.insert(words.end(), launch_.worker_command.begin(), launch_.worker_command.end());
  words.push_back(folder_.path.string());

  WorkersEnd end;
  std::string heartbeat;
  const Clock::time_point start = Clock::now();
  Clock::time_point last_look = start;
  Clock::time_point last_sign_of_life = start;
  std::optional<Clock::time_point> trouble_since;
  const auto keep_waiting = [&] {
    const Clock::time_point now = Clock::now();
    const std::string earlier = std::exchange(heartbeat, folder_.ReadHeartbeat());
    if (now - std::exchange(last_look, now) > kLateLook || heartbeat != earlier)
      last_sign_of_life = now;
    end.hung = now - last_sign_of_life > patience;
    if (time_limit && now - start > *time_limit) {
      end.cut_short = WithCode(
          ErrorCode::kTimeout,
          RunError("it was ended after {:g} s (--trial-timeout)", ToMicros(*time_limit) / 1e6));
    }
    const int signal = interruptions_.signals().caught();
    if (end.hung || !end.cut_short.ok() || signal == SIGINT || signal == SIGHUP) return false;
    // A scheduler sends SIGTERM to every process at once. A second one would make mpirun quit
    // without clearing up, so it gets the chance to wind up by itself.
    const bool failing = folder_.ShowsFailure();
    if (!trouble_since && (failing || signal != 0)) trouble_since = now;
    return !trouble_since || now - *trouble_since < (failing ? kTimeToWindUp : kTimeToReportSignal);
  };
  CR_ASSIGN_OR_RETURN(end.launcher, RunChild(launcher, interruptions_, keep_waiting));

  if (const int signal = interruptions_.signals().caught()) end.cut_short = Interrupted(signal);
  end.launcher.description = fmt::format(
      "{} {}", Printable(std::filesystem::path(words.front()).filename().string()),
      end.hung
          ? fmt::format("was ended after {} s without a sign of life (--timeout)", patience / 1s)
          : end.launcher.description);
  if (!launcher.output_log.empty())
    std::ofstream(launcher.output_log, std::ios::app) << end.launcher.errors;
  end.reports = folder_.ReadReports();
  return end;
}

}  // namespace commreplay
