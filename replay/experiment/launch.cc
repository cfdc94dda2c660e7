#include "replay/experiment/launch.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/engine/run_options.h"
#include "replay/experiment/iteration_keeper.h"
#include "replay/launch/iteration_log.h"
#include "replay/launch/launcher.h"
#include "replay/launch/library_probe.h"
#include "replay/launch/rank_process.h"
#include "replay/launch/sharding/sharded_reading.h"
#include "replay/launch/supervisor.h"
#include "replay/launch/torchrun.h"
#include "replay/os/environment.h"
#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// Beyond the timeout, so that the ranks' own watchdogs, which can say more, come first.
constexpr Nanos kLauncherMargin = std::chrono::seconds(15);

absl::StatusOr<std::vector<RankTimings>> LaunchTimings(const WorkersEnd& end,
                                                       const WorkerTask& task,
                                                       const std::filesystem::path& log) {
  const absl::StatusOr<LogReader> logged = LogReader::Open(log);
  const int32_t finished = logged.ok() ? logged->finished() : 0;
  CR_RETURN_IF_ERROR(LaunchOutcome(end, task.world_size, /*network_works=*/finished > 0));
  if (finished != task.run.iterations) return LogLacksTimes(log);
  return task.iteration_log.empty() ? logged->ReadAll() : std::vector<RankTimings>();
}

absl::Status ReadAsRank(RankProcess& rank, const LaunchFolder& folder, const TracesToRead& traces) {
  CR_ASSIGN_OR_RETURN(const Workload workload, LoadWorkloadTogether(rank, traces.paths,
                                                                    {.threads = traces.threads,
                                                                     .salvage = traces.salvage,
                                                                     .cycle = traces.cycle}));
  return rank.WorkAlone("storing the job", [&] {
    return rank.leads() ? folder.WriteWorkload(workload) : absl::OkStatus();
  });
}

// Rank 0 reads them all, since only it is sure to see the folder.
absl::StatusOr<RankPlan> ReceivePlan(RankProcess& rank, const LaunchFolder& folder) {
  absl::Status unread;
  const std::string own = rank.Scatter([&](GlobalRank owner) {
    rank.watchdog().Beat();
    absl::StatusOr<std::string> bytes = folder.ReadPlan(owner);
    unread.Update(bytes.status());
    return std::move(bytes).value_or("");
  });
  CR_RETURN_IF_ERROR(rank.Agree(unread));
  return Decode<RankPlan>(own);
}

absl::Status WorkAsRank(RankProcess& rank, const LaunchFolder& folder, const WorkerTask& task) {
  if (const int launched = rank.world().world_size(); launched != task.world_size) {
    return InputError("the job has {}, but the launcher started {}; launch it with -n {}",
                      Counted(task.world_size, "rank"), launched, task.world_size);
  }
  if (task.traces) return ReadAsRank(rank, folder, *task.traces);
  const absl::StatusOr<RankPlan> plan = ReceivePlan(rank, folder);
  IterationLog log;
  const absl::Status opened = rank.leads() ? log.Open(folder.Log(task)) : absl::OkStatus();
  IterationKeeper keeper(log);
  CR_RETURN_IF_ERROR(rank.Replay(opened.ok() ? plan : opened, task.run,
                                 [&](std::string_view times) { return keeper.Add(times); }));
  return rank.leads() ? log.Flush() : absl::OkStatus();
}

// In memory, so that nothing is left however the rank ends. It outlasts a restart of the program.
absl::Status GiveTunerItsRules(std::string_view rules) {
  const int file = memfd_create("tuner-rules", 0);
  if (file < 0 || !WriteAll(file, rules))
    return RunError("cannot keep the tuner's rules: {}", std::strerror(errno));
  return ApplyVariables({{kTunerRulesCopyVariable, fmt::format("/proc/self/fd/{}", file)}});
}

absl::Status Work(const LaunchFolder& folder) {
  CR_ASSIGN_OR_RETURN(const WorkerTask task, folder.ReadTask());
  if (task.world_size == 0) return AnswerProbe(folder, task);
  if (!task.tuner_rules.empty()) CR_RETURN_IF_ERROR(GiveTunerItsRules(task.tuner_rules));
  return RankMain({.run = task.run, .variables = task.variables, .folder = folder},
                  [&](RankProcess& rank) { return WorkAsRank(rank, folder, task); });
}

// tune writes them into its output folder, which the other nodes of a torchrun may not see.
std::string TunerRulesToSend(const LaunchOptions& launch) {
  const std::filesystem::path rules = TextIn(launch.variables, "NCCL_TUNER_CONFIG_FILE");
  std::error_code absent;
  const bool is_of_tune =
      std::filesystem::equivalent(rules.parent_path(), launch.scratch_directory, absent);
  return is_of_tune && IsTorchrunLauncher(launch.launcher) ? ReadFile(rules).value_or("") : "";
}

// Runs the workers of a `supervisor` that has been prepared.
absl::StatusOr<WorkersEnd> RunWorkers(Supervisor& supervisor, ProcessCommand command,
                                      const RunOptions& run, std::optional<Nanos> time_limit) {
  CR_RETURN_IF_ERROR(CheckTorchrunNodes());
  TellDetail("launching " + ReadLauncherArguments(command.words).shown);
  absl::StatusOr<WorkersEnd> end =
      supervisor.Run(std::move(command), run.timeout + kLauncherMargin, time_limit);
  if (!end.ok()) return Followed(end.status(), "; install Open MPI, or correct --launcher");
  TellDetail("the ranks have ended");
  // That is no fault of what was launched.
  if (CodeOf(end->cut_short) == ErrorCode::kRankLost) return end->cut_short;
  for (const auto& [rank, report] : end->reports) {
    if (report.blames_launcher && report.outcome) return *report.outcome;
  }
  return end;
}

}  // namespace

absl::StatusOr<std::vector<RankTimings>> LaunchAndRun(const std::vector<RankPlan>& plans,
                                                      const RunOptions& run,
                                                      const LaunchOptions& launch) {
  CR_ASSIGN_OR_RETURN(LaunchEnd end, LaunchWith({}, EachOf(plans), run, launch));
  return std::move(end.timings);
}

int WorkerMain(const std::string& launch_folder) {
  // A rank must not spin on after its launcher was killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const absl::Status unreported = Work(LaunchFolder::OfWorker(launch_folder));
  if (unreported.ok()) return 0;
  WriteAll(STDERR_FILENO, ErrorLines(unreported));
  return ExitStatusFor(unreported);
}

absl::StatusOr<LaunchEnd> LaunchWith(const LaunchSetup& setup, const RankPlans& plans,
                                     const RunOptions& run, const LaunchOptions& launch) {
  if (plans.world_size == 0) return InputError("there is no rank to replay");
  CR_RETURN_IF_ERROR(CheckRunOptions(run));
  const WorkerTask task{.world_size = plans.world_size,
                        .run = run,
                        .variables = launch.variables,
                        .iteration_log = setup.iteration_log.string(),
                        .tuner_rules = TunerRulesToSend(launch)};
  Variables environment = setup.launcher_variables;
  environment.merge(ReadEnvironment());
  CR_ASSIGN_OR_RETURN(
      ProcessCommand command,
      LauncherCommand(launch.launcher, task.world_size, std::move(environment), setup.mpirun));
  command.output_log = setup.log;

  Supervisor supervisor(launch);
  CR_RETURN_IF_ERROR(supervisor.Prepare(task, plans));
  const std::filesystem::path log = supervisor.folder().Log(task);
  if (setup.iteration_log.empty()) {
    CR_RETURN_IF_ERROR(IterationLog().Create(log, {.options = run, .world_size = task.world_size}));
  }
  CR_ASSIGN_OR_RETURN(const WorkersEnd end,
                      RunWorkers(supervisor, std::move(command), run, setup.time_limit));

  LaunchEnd launched{LaunchTimings(end, task, log)};
  // After a good run it holds only warnings, such as of a setting that MPI ignored.
  if (launched.timings.ok() && setup.log.empty() && CurrentVerbosity() != Verbosity::kQuiet) {
    std::fputs(end.launcher.errors.c_str(), stderr);
  }
  return launched;
}

absl::StatusOr<Workload> LaunchAndLoad(const std::vector<std::string>& paths,
                                       const ReadOptions& options, int32_t ranks,
                                       const RunOptions& run, const LaunchOptions& launch) {
  CR_RETURN_IF_ERROR(CheckRunOptions(run));
  CR_ASSIGN_OR_RETURN(ProcessCommand command,
                      LauncherCommand(launch.launcher, ranks, ReadEnvironment()));
  Supervisor supervisor(launch);
  CR_RETURN_IF_ERROR(supervisor.Prepare(
      {.world_size = ranks,
       .run = run,
       .variables = launch.variables,
       .traces = TracesToRead{paths, options.threads, options.salvage, options.cycle}}));
  CR_ASSIGN_OR_RETURN(const WorkersEnd end,
                      RunWorkers(supervisor, std::move(command), run, std::nullopt));
  CR_RETURN_IF_ERROR(LaunchOutcome(end, ranks, /*network_works=*/false));
  return supervisor.folder().ReadWorkload();
}

}  // namespace commreplay
