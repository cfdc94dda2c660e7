#include "replay/launch/supervisor.h"

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "replay/backends/settings/launcher_arguments.h"
#include "replay/backends/settings/requests.h"
#include "replay/launch/rank_environment.h"
#include "replay/launch/through_mpirun.h"
#include "replay/launch/torchrun.h"
#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "trace_schema/io/encoding.h"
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
// Until the user is told that srun waits.
constexpr Nanos kQuietWait = 10s;
// How many times the usual patience an srun gets in an allocation, whose nodes it keeps idle.
constexpr int kPatienceWithSrun = 10;

// Watches a launch for signs of life. Before the first worker has started, those are whatever the
// launcher prints, and the mere presence of srun: it waits in silence while Slurm queues it, or
// fetches a container, and gives up by itself if Slurm does not answer.
class LifeSigns {
 public:
  // The presence of srun counts only for `srun_limit`.
  LifeSigns(const LaunchFolder& folder, Nanos srun_limit, const Redactor& redactor)
      : folder_(folder), srun_limit_(srun_limit), redactor_(redactor) {}

  Nanos TimeSinceLast(const RunningChild& launcher) {
    const Clock::time_point now = Clock::now();
    const std::string arrival = folder_.ReadArrival();
    const std::string state =
        arrival.empty() ? launcher.Errors() : arrival + " " + folder_.ReadHeartbeat();
    const bool changed = std::exchange(state_, state) != state;
    const bool late = now - std::exchange(last_look_, now) > kLateLook;
    const bool queued = arrival.empty() && now - start_ < srun_limit_ && launcher.Runs("srun");
    if (changed || late || queued) last_sign_ = now;
    awaits_srun_ = arrival.empty() && (awaits_srun_ || queued);
    if (queued && now - start_ > kQuietWait && !std::exchange(has_told_, true)) {
      const std::string said = redactor_.Redacted(state.substr(0, state.find('\n')));
      Tell("waiting for srun to start the ranks" + (said.empty() ? "" : " (" + said + ")"));
    }
    return now - last_sign_;
  }

  // What a launch that was ended for lack of them had failed to do, and for how long.
  std::string Silence(Nanos patience) const {
    return awaits_srun_ ? fmt::format("{} s without starting a rank", (last_look_ - start_) / 1s)
                        : fmt::format("{} s without a sign of life", patience / 1s);
  }

 private:
  const LaunchFolder& folder_;
  const Nanos srun_limit_;
  const Redactor& redactor_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point last_look_ = start_;
  Clock::time_point last_sign_ = start_;
  std::string state_;
  bool awaits_srun_ = false;
  bool has_told_ = false;
};

// A launcher may echo its arguments, and a library logs its variables.
Redactor RedactorFor(const LaunchOptions& launch, const Variables& inherited) {
  Redactor redactor;
  for (const auto& [name, value] : launch.variables) redactor.AddVariable(name, value);
  ReadLauncherArguments(launch.launcher).AddTo(redactor);
  for (const auto& [name, value] : inherited) redactor.AddInheritedVariable(name, value);
  return redactor;
}

// The launch has written its standard output into the log itself, from `start` on.
void FinishLog(const std::filesystem::path& log, uintmax_t start, const Redactor& redactor,
               const std::string& errors) {
  std::ifstream file(log, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(start));
  std::ostringstream output;
  output << file.rdbuf();
  std::string added = redactor.Redacted(output.view());
  if (added == output.view()) {
    added.clear();
  } else {
    std::error_code ignored;
    std::filesystem::resize_file(log, start, ignored);
  }
  std::ofstream(log, std::ios::app) << added << errors;
}

}  // namespace

Supervisor::~Supervisor() {
  if (std::error_code ignored; !folder_.path.empty())
    std::filesystem::remove_all(folder_.path, ignored);
}

absl::Status Supervisor::Prepare(const WorkerTask& task, const RankPlans& plans) {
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
  for (int32_t rank = 0; rank < plans.world_size; ++rank) {
    CR_RETURN_IF_ERROR(folder_.WritePlan(GlobalRank(rank), plans.of(GlobalRank(rank))));
  }
  encoded_task_ = Encode(task);
  return folder_.WriteTask(encoded_task_);
}

absl::Status Supervisor::AddWorkerCommand(ProcessCommand& launcher) const {
  std::vector<std::string>& words = launcher.words;
  // Workers on this host inherit everything, and those of torchrun their own node's variables.
  if (!words.empty() && IsTorchrunLauncher(launch_.launcher)) {
    ExportTask(encoded_task_, launcher.environment);
  } else if (!words.empty() && !launch_.launcher.empty()) {
    // So a loader's path that is overridden is never used.
    Variables wanted = launch_.variables;
    wanted.insert(launcher.environment.begin(), launcher.environment.end());
    CR_ASSIGN_OR_RETURN(const std::vector<std::string> shell,
                        folder_.WriteEnvironment(VariablesForRanks(wanted)));
    words.insert(words.end(), shell.begin(), shell.end());
  }
  words.insert(words.end(), launch_.worker_command.begin(), launch_.worker_command.end());
  words.push_back(folder_.path.string());
  return absl::OkStatus();
}

absl::StatusOr<WorkersEnd> Supervisor::Run(ProcessCommand launcher, Nanos patience,
                                           std::optional<Nanos> time_limit) {
  CR_RETURN_IF_ERROR(AddWorkerCommand(launcher));
  WorkersEnd end{.needed_folder = !IsTorchrunLauncher(launch_.launcher)};
  const bool in_allocation = launcher.environment.contains("SLURM_JOB_ID");
  const Redactor redactor = RedactorFor(launch_, launcher.environment);
  LifeSigns signs(folder_, in_allocation ? kPatienceWithSrun * patience : Nanos::max(), redactor);
  const Clock::time_point start = Clock::now();
  std::optional<Clock::time_point> trouble_since;
  const auto keep_waiting = [&](const RunningChild& child) {
    const Clock::time_point now = Clock::now();
    end.hung = signs.TimeSinceLast(child) > patience;
    if (time_limit && now - start > *time_limit) {
      end.cut_short = WithCode(
          ErrorCode::kTimeout,
          RunError("it was ended after {:g} s (--trial-timeout)", ToMicros(*time_limit) / 1e6));
    }
    if (!end.needed_folder) end.cut_short.Update(CheckTorchrunNodes());
    const int signal = interruptions_.signals().caught();
    if (end.hung || !end.cut_short.ok() || signal == SIGINT || signal == SIGHUP) return false;
    // A scheduler sends SIGTERM to every process at once. A second one would make mpirun quit
    // without clearing up, so it gets the chance to wind up by itself.
    const bool failing = folder_.ShowsFailure();
    if (!trouble_since && (failing || signal != 0)) trouble_since = now;
    return !trouble_since || now - *trouble_since < (failing ? kTimeToWindUp : kTimeToReportSignal);
  };
  std::error_code no_log;
  const uintmax_t logged = std::filesystem::file_size(launcher.output_log, no_log);
  CR_ASSIGN_OR_RETURN(end.launcher, RunChild(launcher, interruptions_, keep_waiting));
  end.reports = folder_.ReadReports(end.launcher.errors);
  end.launcher.errors = redactor.Redacted(end.launcher.errors);

  if (!end.needed_folder && end.cut_short.ok() && end.launcher.exit_status != 0)
    end.cut_short = AwaitNewsOfTorchrunNodes();
  if (const int signal = interruptions_.signals().caught()) end.cut_short = Interrupted(signal);
  end.launcher.description = fmt::format(
      "{} {}", Printable(std::filesystem::path(launcher.words.front()).filename().string()),
      end.hung ? fmt::format("was ended after {} (--timeout)", signs.Silence(patience))
               : end.launcher.description);
  if (!launcher.output_log.empty())
    FinishLog(launcher.output_log, no_log ? 0 : logged, redactor, end.launcher.errors);
  for (auto& [rank, report] : end.reports) {
    std::optional<absl::Status>& outcome = report.outcome;
    if (outcome && !outcome->ok())
      outcome = Reworded(*outcome, redactor.Redacted(Message(*outcome)));
  }
  return end;
}

}  // namespace commreplay
