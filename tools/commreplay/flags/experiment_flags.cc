#include "tools/commreplay/flags/experiment_flags.h"

#include <algorithm>
#include <limits>

#include "replay/experiment/regress/no_effect.h"
#include "replay/experiment/trials/resume.h"
#include "replay/experiment/trials/runner.h"
#include "replay/experiment/trials/variant_resolver.h"
#include "replay/launch/launcher.h"
#include "replay/launch/torchrun.h"
#include "replay/os/host_resources.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/hosts.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

constexpr int32_t kLargestSeed = std::numeric_limits<int32_t>::max();

ValueParser LimitValue(std::optional<Nanos>& limit) {
  return [&limit](const std::string& text) { return SecondsValue(limit.emplace())(text); };
}

}  // namespace

void DeclareFailOn(Flags& flags, bool& fails_inconclusive) {
  flags.Value("--fail-on", "VERDICT",
              NamedValue(fails_inconclusive, {{"slower", false}, {"inconclusive", true}}),
              "Exit with 1 on slower (the default), or on inconclusive too");
}

void ExperimentFlags::Declare(Flags& flags) {
  traces_.Declare(flags);
  job_flags_.Declare(flags);
  run_flags_.Declare(flags);
  result_.Declare(flags);
  flags.Value("--max-time", "SECONDS", LimitValue(budget_),
              "The budget for all trials together, stored ones included");
  flags.Value("--trial-timeout", "SECONDS", LimitValue(trial_limit_),
              "Fail a trial that takes longer, even if it makes progress");
  flags.Value("--seed", "N", CountValue(seed_, 0, kLargestSeed),
              "Of the order of the trials (default: random, and stored)");
}

absl::Status ExperimentFlags::Prepare() {
  if (StartedByLauncher()) {
    return InputError(
        "this command starts the ranks of each trial itself, so run it once, without srun or "
        "mpirun in front; it uses a Slurm allocation that it is in, the nodes of torchrun "
        "-m commreplay, and other hosts through --launcher");
  }
  CR_ASSIGN_OR_RETURN(options_, run_flags_.run_options());
  CR_RETURN_IF_ERROR(CheckRunOptions(options_));
  CR_ASSIGN_OR_RETURN(Workload workload, LoadOnHosts(traces_, run_flags_));
  CR_ASSIGN_OR_RETURN(const int32_t ranks, WorldSizeAfter(workload, traces_.transforms));
  CR_RETURN_IF_ERROR(CheckRankCount(workload.ranks.front().source, ranks, RanksOfTorchrun()));
  CR_ASSIGN_OR_RETURN(launch_, run_flags_.launch_options(TemporaryFolder()));
  Notes of_hosts;
  UseHosts(ranks, launch_, of_hosts);
  if (launch_.launcher.empty()) {
    CR_RETURN_IF_ERROR(CheckFitsOnOneHost(
        ranks, "give --launcher, or shrink the job with --world-size or --ranks"));
  }
  CR_ASSIGN_OR_RETURN(prepared_, job_flags_.Prepare(std::move(workload), traces_, End::kLow));
  AddNotes(prepared_.job.workload.notes, of_hosts);
  plan_ = PlanJob(prepared_.job, prepared_.pace);
  resolver_ = std::make_shared<VariantResolver>(plan_, options_, launch_);
  return absl::OkStatus();
}

absl::StatusOr<Notes> ExperimentFlags::Vet(std::span<const Variant> variants) const {
  return resolver_->Vet(variants);
}

absl::Status ExperimentFlags::VetEffect(const Variant& baseline, const Variant& candidate) const {
  CR_ASSIGN_OR_RETURN(const ResolvedVariant* of_baseline, resolver_->Resolve(baseline));
  CR_ASSIGN_OR_RETURN(const ResolvedVariant* of_candidate, resolver_->Resolve(candidate));
  return CheckCanHaveEffect(baseline, *of_baseline, candidate, *of_candidate);
}

absl::Status ExperimentFlags::CheckNothingIsLost(std::span<const std::string_view> products) const {
  const fs::path& folder = result_.folder();
  std::error_code absent;
  const bool may_replace = result_.overwrite() || fs::exists(folder / kJournalName, absent);
  for (const std::string_view name : products) {
    for (const std::string& input : traces_.paths) {
      if (!fs::equivalent(input, folder / name, absent)) continue;
      return InputError("-o {} would replace {}, which is being replayed; name another folder",
                        Printable(folder.string()), Printable(input));
    }
    CR_RETURN_IF_ERROR(MakeOutputFolder(folder.string(), name, may_replace).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Trials>> ExperimentFlags::Start(
    const std::string& design, std::span<const std::string_view> products) {
  CR_RETURN_IF_ERROR(result_.MakeOrReenterFolder(kJournalName));
  CR_RETURN_IF_ERROR(CheckNothingIsLost(products));
  const fs::path& folder = result_.folder();
  CR_ASSIGN_OR_RETURN(std::unique_ptr<Journal> journal,
                      Journal::Open(folder, /*read=*/!result_.overwrite()));
  CR_RETURN_IF_ERROR(ResumeOrBegin(*journal, IdentityOf(plan_, options_, launch_, design), seed_,
                                   [&] { return result_.ClearEarlierResult(); }));
  if (journal->earlier().empty()) {
    // Were this run cut short, CI would publish them as its own.
    std::error_code absent;
    for (const std::string_view name : products) fs::remove(folder / name, absent);
  }
  const std::string how_to_resume =
      fmt::format("to resume, run the same command with -o {}{}", ShellWords({folder.string()}),
                  result_.overwrite() ? " and without --overwrite" : "");
  return NewRunner(
      prepared_.job, plan_, *resolver_, std::move(journal),
      {.budget = budget_, .trial_limit = trial_limit_, .how_to_resume = how_to_resume});
}

}  // namespace commreplay
