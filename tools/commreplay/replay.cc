#include <utility>

#include "replay/analysis/analyse.h"
#include "replay/experiment/dealt_reading.h"
#include "replay/experiment/joined_job.h"
#include "replay/report/documents.h"
#include "replay/report/result_text.h"
#include "tools/commreplay/result_flags.h"
#include "tools/commreplay/run_flags.h"
#include "tools/commreplay/trace_flags.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int32_t kMostRanksOnOneHost = 256;

class ReplayCommand : public Command {
 public:
  Help Describe() const override {
    return {"replay", "Run the communication again, and compare it with the recording",
            "commreplay replay traces/ --verify -o out/"};
  }

  void Declare(Flags& flags) override {
    traces_.Declare(flags);
    job_flags_.Declare(flags);
    run_flags_.Declare(flags);
    result_.Declare(flags);
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    json_ = json;
    CR_ASSIGN_OR_RETURN(options_, run_flags_.run_options());
    return StartedByLauncher() && !run_flags_.has_launcher() ? RunAsRank() : RunBare();
  }

 private:
  absl::StatusOr<ExitStatus> RunBare() {
    CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(traces_.paths, traces_.read_options()));
    CR_RETURN_IF_ERROR(Plan(std::move(workload), std::nullopt));
    CR_ASSIGN_OR_RETURN(const LaunchOptions launch, run_flags_.launch_options(result_.folder()));
    return Report(LaunchAndRun(plan_.ranks, options_, launch));
  }

  // Rank 0 plans, reports and gives the exit status. If the others failed too, the launcher could
  // end it before it had spoken.
  absl::StatusOr<ExitStatus> RunAsRank() {
    CR_ASSIGN_OR_RETURN(auto joined, JoinedJob::Join(options_, run_flags_.variables()));
    const bool leads = joined->coordinator().rank() == GlobalRank(0);
    absl::StatusOr<Workload> workload =
        LoadWorkloadTogether(*joined, traces_.paths, traces_.read_options());
    absl::Status planned = workload.status();
    if (leads && planned.ok())
      planned = Plan(*std::move(workload), joined->coordinator().world_size());
    planned = joined->Agree(planned);
    absl::StatusOr<std::vector<RankTimings>> timings =
        planned.ok() ? joined->Run(plan_.ranks) : planned;
    joined.reset();
    return leads ? Report(std::move(timings)) : ExitStatus::kDone;
  }

  absl::Status Plan(Workload workload, std::optional<int> ranks_started) {
    CR_ASSIGN_OR_RETURN(prepared_, job_flags_.Prepare(std::move(workload), traces_));
    const Workload& checked = prepared_.job.workload;
    if (ranks_started && *ranks_started != checked.world_size) {
      return InputError(
          "{} is from a job of {}, but the launcher started {}; start {}, or add "
          "--world-size {}",
          checked.ranks.front().source, Counted(checked.world_size, "rank"), *ranks_started,
          checked.world_size, *ranks_started);
    }
    if (!ranks_started && !run_flags_.has_launcher() && checked.world_size > kMostRanksOnOneHost) {
      return InputError(
          "{} is from a job of {} ranks, past the limit of {} that commreplay starts on one host; "
          "start it under srun or mpirun, or shrink the job with --world-size or --ranks",
          checked.ranks.front().source, checked.world_size, kMostRanksOnOneHost);
    }
    CR_RETURN_IF_ERROR(result_.MakeFolder());
    plan_ = PlanJob(prepared_.job, prepared_.pace);
    return absl::OkStatus();
  }

  absl::StatusOr<ExitStatus> Report(absl::StatusOr<std::vector<RankTimings>> timings) const {
    if (!timings.ok()) {
      result_.RemoveEmptyFolder();
      return timings.status();
    }
    const Result result = Analyse(prepared_.job, plan_, options_, *std::move(timings));
    CR_RETURN_IF_ERROR(
        result_.Deliver(ResultDocument(result), FormatResult(result, result_.detail()), json_));
    return result.verified.value_or(true) ? ExitStatus::kDone : ExitStatus::kVerdictFailed;
  }

  TraceFlags traces_;
  JobFlags job_flags_;
  RunFlags run_flags_;
  ResultFlags result_;
  bool json_ = false;

  RunOptions options_;
  PreparedJob prepared_;
  JobPlan plan_;
};

}  // namespace

std::unique_ptr<Command> NewReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace commreplay
