#ifndef COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_EXPERIMENT_FLAGS_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_EXPERIMENT_FLAGS_H_

#include <memory>
#include <span>
#include <string>

#include "replay/experiment/trials/trials.h"
#include "replay/plan/planner.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/run_flags.h"
#include "tools/commreplay/flags/trace_flags.h"

namespace commreplay {

class VariantResolver;

// --fail-on, of `regress` and `compare`.
void DeclareFailOn(Flags& flags, bool& fails_inconclusive);

// What `regress` and `tune` share: the job, how it is launched, the folder and the time budget.
class ExperimentFlags {
 public:
  void Declare(Flags& flags);

  // Reads, checks and plans the job, once. Refuses to be started as a rank of a launcher.
  absl::Status Prepare();
  const CheckedJob& job() const { return prepared_.job; }
  const JobPlan& plan() const { return plan_; }
  const RunOptions& run_options() const { return options_; }
  VariantResolver& resolver() const { return *resolver_; }
  const Variables& variables() const { return run_flags_.variables(); }
  std::optional<Nanos> trial_limit() const { return trial_limit_; }
  bool has_gaps() const { return run_flags_.has_gaps(); }

  // Refuses a variant that is sure to fail, such as one whose library does not load. Launches
  // nothing.
  absl::StatusOr<Notes> Vet(std::span<const Variant> variants) const;

  // Refuses a candidate that is sure to run just as the baseline does. Launches nothing.
  absl::Status VetEffect(const Variant& baseline, const Variant& candidate) const;

  // Makes the folder, or takes up the unfinished experiment in it. `design` is text that tells this
  // experiment from another on the same job: the command, and its variants or space. The result
  // must not outlive this. `products` are files that the command will write beside its result. A
  // user's files of those names are refused, and an earlier experiment's are removed.
  absl::StatusOr<std::unique_ptr<Trials>> Start(const std::string& design,
                                                std::span<const std::string_view> products = {});

  const ResultFlags& result() const { return result_; }

 private:
  absl::Status CheckNothingIsLost(std::span<const std::string_view> products) const;

  TraceFlags traces_;
  JobFlags job_flags_;
  RunFlags run_flags_;
  ResultFlags result_;
  std::optional<Nanos> budget_;
  std::optional<Nanos> trial_limit_;
  std::optional<int32_t> seed_;

  RunOptions options_;
  LaunchOptions launch_;
  PreparedJob prepared_;
  JobPlan plan_;
  std::shared_ptr<VariantResolver> resolver_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_FLAGS_EXPERIMENT_FLAGS_H_
