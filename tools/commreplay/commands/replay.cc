#include <utility>

#include "tools/commreplay/hosts.h"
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
    return RunOnRanks({traces_, run_flags_, options, result_, json},
                      [&](Workload workload, std::optional<int32_t> started) {
                        return Plan(std::move(workload), started);
                      });
  }

 private:
  absl::StatusOr<PlannedJob> Plan(Workload workload, std::optional<int32_t> started) const {
    CR_ASSIGN_OR_RETURN(const int32_t size, WorldSizeAfter(workload, traces_.transforms));
    const bool is_resized = size != workload.world_size;
    const std::string flag = traces_.transforms.world_size ? "--world-size" : "--ranks";
    if (is_resized && started.value_or(size) != size) {
      return InputError("{} gives a job of {}, but the launcher started {}; start {}, or change {}",
                        flag, Counted(size, "rank"), *started, size, flag);
    }
    const std::string source = is_resized ? flag : workload.ranks.front().source;
    CR_RETURN_IF_ERROR(CheckRankCount(source, size, started));
    if (!started && !run_flags_.has_launcher()) {
      CR_RETURN_IF_ERROR(InContext(
          CheckFitsOnOneHost(
              size,
              "start it under srun or mpirun, or shrink the job with --world-size or --ranks"),
          source));
    }
    CR_ASSIGN_OR_RETURN(PreparedJob prepared,
                        job_flags_.Prepare(std::move(workload), traces_, End::kHigh));
    JobPlan plan = OutlineJob(prepared.job, prepared.pace);
    return ReplayJob{std::move(prepared.job), std::move(plan)};
  }

  TraceFlags traces_;
  JobFlags job_flags_;
  RunFlags run_flags_;
  ResultFlags result_;
};

}  // namespace

std::unique_ptr<Command> NewReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace commreplay
