#include "tools/commreplay/ranks.h"

#include <utility>

#include "replay/experiment/dealt_reading.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<Ranks> Ranks::Find(const RunFlags& flags, const RunOptions& options) {
  Ranks ranks(flags, options);
  if (StartedByLauncher() && !flags.has_launcher()) {
    CR_ASSIGN_OR_RETURN(ranks.joined_, JoinedJob::Join(options, flags.variables()));
  }
  return ranks;
}

std::optional<int32_t> Ranks::started() const {
  return joined_ ? std::optional(joined_->coordinator().world_size()) : std::nullopt;
}

std::optional<int32_t> Ranks::most_on_this_host() const {
  return joined_ || flags_->has_launcher() ? std::nullopt : std::optional(kMostRanksOnOneHost);
}

absl::StatusOr<Workload> Ranks::Load(const TraceFlags& traces) {
  return joined_ ? LoadWorkloadTogether(*joined_, traces.paths, traces.read_options())
                 : LoadWorkload(traces.paths, traces.read_options());
}

absl::StatusOr<ExitStatus> Ranks::Run(const Planner& plan, ResultFlags& result,
                                      const Reporter& report) {
  if (joined_ && joined_->coordinator().rank() != GlobalRank(0)) {
    if (joined_->Agree(absl::OkStatus()).ok()) joined_->Run({}).IgnoreError();
    joined_.reset();
    return ExitStatus::kDone;
  }
  const absl::StatusOr<const std::vector<RankPlan>*> plans = plan();
  absl::Status ready = plans.ok() ? result.MakeFolder() : plans.status();
  if (joined_) ready = joined_->Agree(ready);
  absl::StatusOr<std::vector<RankTimings>> timings = !ready.ok() ? ready
                                                     : joined_   ? joined_->Run(**plans)
                                                                 : Launch(**plans, result.folder());
  joined_.reset();
  if (timings.ok()) return report(*std::move(timings));
  result.RemoveEmptyFolder();
  return timings.status();
}

absl::StatusOr<std::vector<RankTimings>> Ranks::Launch(const std::vector<RankPlan>& plans,
                                                       const std::filesystem::path& scratch) const {
  CR_ASSIGN_OR_RETURN(const LaunchOptions launch, flags_->launch_options(scratch));
  return LaunchAndRun(plans, options_, launch);
}

}  // namespace commreplay
