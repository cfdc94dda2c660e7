#include "tools/commreplay/ranks.h"

#include <unistd.h>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <span>

#include "replay/experiment/launch.h"
#include "replay/launch/iteration_log.h"
#include "replay/launch/launcher.h"
#include "replay/launch/rank_process.h"
#include "replay/launch/sharding/sharded_reading.h"
#include "replay/launch/torchrun.h"
#include "replay/os/failure.h"
#include "replay/os/out_of_memory.h"
#include "replay/os/signals.h"
#include "replay/report/result_text.h"
#include "tools/commreplay/hosts.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// The sizes of a partial result, of which the first is taken that fits in memory.
constexpr int64_t kTimesToTry[] = {kMostTimesInResult, kMostTimesInResult / 16, 0};

class JobRun {
 public:
  JobRun(const RunRequest& request, JobPlanner plan) : request_(request), plan_(plan) {}

  absl::StatusOr<ExitStatus> StartRanks() {
    const TraceFlags& traces = request_.traces;
    absl::StatusOr<Workload> workload = Workload();
    if (!traces.paths.empty()) workload = LoadOnHosts(traces, request_.flags);
    CR_RETURN_IF_ERROR(workload.status());
    CR_ASSIGN_OR_RETURN(job_, plan_(*std::move(workload), RanksOfTorchrun()));

    // Where the ranks run is a note of the job's, so it is settled before the log stores that.
    CR_ASSIGN_OR_RETURN(LaunchOptions launch, request_.flags.launch_options("."));
    Workload& planned =
        std::visit([](auto& each) -> Workload& { return each.job.workload; }, *job_);
    UseHosts(planned.world_size, launch, planned.notes);

    // From here a signal does not end the process by itself, so that what was measured is stored.
    const SignalCatcher held{SIGINT, SIGTERM, SIGHUP};
    CR_RETURN_IF_ERROR(StartLog());
    return Conclude(CatchingExceptions([&] { return Launch(std::move(launch)); }));
  }

  absl::StatusOr<ExitStatus> BeRank() {
    const SignalCatcher held{SIGINT, SIGTERM, SIGHUP};
    bool leads = !IsLaterRank();
    const absl::Status outcome =
        RankMain({.run = request_.options,
                  .variables = request_.flags.variables(),
                  .on_fault = [this](const absl::Status& fault,
                                     const RankProcess& rank) { PrintFault(fault, rank); }},
                 [&](RankProcess& rank) {
                   leads = rank.leads();
                   return Work(rank);
                 });
    return leads ? Conclude(outcome) : ExitStatus::kDone;
  }

 private:
  absl::Status StartLog() {
    CR_RETURN_IF_ERROR(request_.result.MakeFolder());
    log_path_ = request_.result.folder() / kIterationLogName;
    absl::Status created = CreateRunLog(log_path_, *job_, request_.options, log_);
    if (!created.ok()) request_.result.RemoveEmptyFolder();
    has_log_ = created.ok();
    return created;
  }

  void RemoveLog() {
    has_log_ = false;
    std::error_code ignored;
    std::filesystem::remove(log_path_, ignored);
    request_.result.RemoveEmptyFolder();
  }

  absl::Status Launch(LaunchOptions launch) const {
    std::error_code error;
    launch.scratch_directory = std::filesystem::absolute(request_.result.folder(), error);
    CR_ASSIGN_OR_RETURN(const LaunchEnd end,
                        LaunchWith({.iteration_log = launch.scratch_directory / kIterationLogName},
                                   PlansOf(*job_), request_.options, launch));
    return end.timings.status();
  }

  absl::Status Work(RankProcess& rank) {
    const TraceFlags& traces = request_.traces;
    Workload workload;
    if (!traces.paths.empty()) {
      CR_ASSIGN_OR_RETURN(workload,
                          LoadWorkloadTogether(rank, traces.paths, traces.read_options()));
    }
    const int32_t started = rank.world().world_size();
    CR_RETURN_IF_ERROR(rank.WorkAlone(rank.leads() ? "planning" : "waiting for its plan", [&] {
      if (!rank.leads()) return absl::OkStatus();
      CR_ASSIGN_OR_RETURN(job_, plan_(std::move(workload), started));
      return StartLog();
    }));
    IterationKeeper keeper(log_);
    CR_RETURN_IF_ERROR(rank.Replay(rank.ScatterPlans(job_ ? PlansOf(*job_) : RankPlans()),
                                   request_.options,
                                   [&](std::string_view times) { return keeper.Add(times); }));
    return rank.leads() ? log_.Flush() : absl::OkStatus();
  }

  // `outcome` is that of the ranks.
  absl::StatusOr<ExitStatus> Conclude(const absl::Status& outcome) {
    if (!outcome.ok()) return KeepPartial(outcome, kTimesToTry);
    absl::StatusOr<ExitStatus> delivered;
    const absl::Status failed = CatchingExceptions([&] {
      CR_ASSIGN_OR_RETURN(RunResult result, AnalyseWholeRun());
      delivered = Deliver(std::move(result));
      return absl::OkStatus();
    });
    if (CodeOf(failed) == ErrorCode::kOutOfMemory)
      return KeepPartial(Followed(failed, " while making the result"),
                         std::span(kTimesToTry).subspan(1));
    if (!failed.ok()) return Followed(failed, has_log_ ? WhereIterationsAre() : "");
    return delivered;
  }

  absl::StatusOr<RunResult> AnalyseWholeRun() {
    const absl::StatusOr<LogReader> logged = LogReader::Open(log_path_);
    if (!logged.ok() || logged->finished() != request_.options.iterations)
      return LogLacksTimes(log_path_);
    absl::StatusOr<RunResult> result = AnalyseRun(*job_, *logged);
    // The reports need its memory.
    job_.reset();
    // The user gave no such input.
    if (IsInputError(result.status())) return RunError("{}", Message(result.status()));
    return result;
  }

  absl::StatusOr<ExitStatus> Deliver(RunResult result) {
    const bool verified = Verified(result).value_or(true);
    const absl::Status delivered =
        request_.result.Deliver(std::move(result), request_.json, [this] { RemoveLog(); });
    if (!delivered.ok()) return Followed(delivered, has_log_ ? WhereIterationsAre() : "");
    return verified ? ExitStatus::kDone : ExitStatus::kVerdictFailed;
  }

  // Stores and prints what the log holds. Returns `cause`, and where that went.
  absl::Status KeepPartial(const absl::Status& cause, std::span<const int64_t> times_to_try) {
    if (!has_log_) return cause;
    // The log has its own copy.
    job_.reset();
    std::string sequel;
    absl::Status kept;
    for (const int64_t most_times : times_to_try) {
      SetMemoryAside();
      kept = CatchingExceptions([&] { return StorePartial(cause, most_times, sequel); });
      // With more memory, the log gives a result with more samples.
      if (kept.ok() && most_times < kMostTimesInResult)
        return Followed(cause, sequel + WhereIterationsAre() + " with more memory");
      if (CodeOf(kept) != ErrorCode::kOutOfMemory) break;
    }
    if (!kept.ok()) {
      return Followed(cause, fmt::format("\n  no partial result could be stored: {}{}",
                                         Message(kept), WhereIterationsAre()));
    }
    RemoveLog();
    return Followed(cause, sequel);
  }

  // Sets `sequel` to a line that says where the result is, if there is one.
  absl::Status StorePartial(const absl::Status& cause, int64_t most_times, std::string& sequel) {
    CR_ASSIGN_OR_RETURN(const std::optional<RecoveredRun> run,
                        RecoverRun(log_path_, Message(cause), most_times));
    if (!run) return absl::OkStatus();
    // Made first, so that nothing is stored twice if memory runs out.
    const std::string text = request_.json
                                 ? ""
                                 : fmt::format("PARTIAL RESULT: {}.\n{}\n", run->count,
                                               FormatRun(run->result, request_.result.detail()));
    const absl::StatusOr<std::string> place = request_.result.KeepPartial(run->result);
    // The figures are printed even if they cannot be stored.
    if (!request_.json) Print(text).IgnoreError();
    if (place.ok())
      sequel = fmt::format("\n  a partial result, {}, is kept in {}", run->count, *place);
    return place.status();
  }

  // See RankSetup::on_fault. There is no time for an analysis.
  void PrintFault(absl::Status fault, const RankProcess& rank) {
    if (rank.has_finished_an_iteration()) {
      log_.AppendCause(Message(fault)).IgnoreError();
      fault = Followed(fault, WhereIterationsAre());
    } else if (has_log_) {
      RemoveLog();
    }
    WriteAll(STDERR_FILENO, ErrorLines(fault));
    if (request_.json) rank.Print(ErrorDocument(fault));
  }

  std::string WhereIterationsAre() const {
    return fmt::format(
        "\n  the finished iterations are kept in {}; to make a result of them, run {}",
        log_path_.string(), ShellWords({"commreplay", "report", log_path_.parent_path().string()}));
  }

  const RunRequest& request_;
  const JobPlanner plan_;

  // The rest is the leading process's.
  std::optional<PlannedJob> job_;
  std::filesystem::path log_path_;
  IterationLog log_;
  std::atomic<bool> has_log_{false};
};

}  // namespace

absl::StatusOr<ExitStatus> RunOnRanks(const RunRequest& request, JobPlanner plan) {
  JobRun run(request, plan);
  return StartedByLauncher() && !request.flags.has_launcher() ? run.BeRank() : run.StartRanks();
}

}  // namespace commreplay
