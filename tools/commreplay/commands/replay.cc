#include <utility>

#include "replay/analysis/analyse.h"
#include "replay/report/result_document.h"
#include "replay/report/result_text.h"
#include "tools/commreplay/ranks.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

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
    CR_ASSIGN_OR_RETURN(const RunOptions options, run_flags_.run_options());
    Ranks ranks(run_flags_, options, result_, json);
    CR_RETURN_IF_ERROR(ranks.Find());
    absl::StatusOr<Workload> workload = ranks.Load(traces_);
    const auto plan = [&]() -> absl::StatusOr<const std::vector<RankPlan>*> {
      CR_RETURN_IF_ERROR(workload.status());
      CR_ASSIGN_OR_RETURN(prepared_, job_flags_.Prepare(*std::move(workload), traces_));
      CR_RETURN_IF_ERROR(CheckRankCount(ranks));
      plan_ = PlanJob(prepared_.job, prepared_.pace);
      return &plan_.ranks;
    };
    const auto report = [&](Measured measured) {
      Result result = Analyse(prepared_.job, plan_, measured.options, std::move(measured.timings));
      NoteShortfall(measured.shortfall, result.notes);
      return Rendering{ResultDocument(result, measured.shortfall),
                       FormatResult(result, result_.detail()), result.verified};
    };
    return ranks.Run(plan, report);
  }

 private:
  absl::Status CheckRankCount(const Ranks& ranks) const {
    const Workload& checked = prepared_.job.workload;
    if (const std::optional<int32_t> started = ranks.started();
        started && *started != checked.world_size) {
      return InputError(
          "{} is from a job of {}, but the launcher started {}; start {}, or add "
          "--world-size {}",
          checked.ranks.front().source, Counted(checked.world_size, "rank"), *started,
          checked.world_size, *started);
    }
    if (!ranks.all_on_this_host()) return absl::OkStatus();
    return InContext(
        CheckFitsOnOneHost(
            checked.world_size,
            "start it under srun or mpirun, or shrink the job with --world-size or --ranks"),
        checked.ranks.front().source);
  }

  TraceFlags traces_;
  JobFlags job_flags_;
  RunFlags run_flags_;
  ResultFlags result_;

  PreparedJob prepared_;
  JobPlan plan_;
};

}  // namespace

std::unique_ptr<Command> NewReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace commreplay
