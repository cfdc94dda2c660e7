#include "tools/commreplay/flags/experiment_flags.h"

#include <algorithm>
#include <limits>
#include <random>

#include "replay/backends/registry/registry.h"
#include "replay/engine/recorded_variables.h"
#include "replay/engine/run_options.h"
#include "replay/experiment/trials/digest.h"
#include "replay/experiment/trials/runner.h"
#include "replay/experiment/trials/slurm.h"
#include "replay/experiment/trials/variant_parsing.h"
#include "replay/experiment/trials/variant_resolver.h"
#include "replay/launch/joined/joined_job.h"
#include "replay/os/logging.h"
#include "replay/report/command_line.h"
#include "replay/report/trials/journal.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

constexpr int32_t kLargestSeed = std::numeric_limits<int32_t>::max();

ValueParser LimitValue(std::optional<Nanos>& limit) {
  return [&limit](const std::string& text) { return SecondsValue(limit.emplace())(text); };
}

// The name of something that only one of them has, or that they have with different values.
std::optional<std::string> FirstDifference(const ExperimentIdentity& a,
                                           const ExperimentIdentity& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() && in_b == b.end()) return std::nullopt;
  return in_a == a.end() || (in_b != b.end() && in_b->first < in_a->first) ? in_b->first
                                                                           : in_a->first;
}

// What a process that was killed could not remove.
void RemoveHandOffs(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(".commreplay-")) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace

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
        "mpirun in front; it uses a Slurm allocation that it is in, and other hosts through "
        "--launcher");
  }
  CR_ASSIGN_OR_RETURN(options_, run_flags_.run_options());
  CR_RETURN_IF_ERROR(CheckRunOptions(options_));
  CR_ASSIGN_OR_RETURN(Workload workload, LoadWorkload(traces_.paths, traces_.read_options()));
  CR_ASSIGN_OR_RETURN(prepared_, job_flags_.Prepare(std::move(workload), traces_));

  std::error_code no_such_folder;
  const fs::path temporary = fs::temp_directory_path(no_such_folder);
  CR_ASSIGN_OR_RETURN(launch_, run_flags_.launch_options(no_such_folder ? "." : temporary));
  const int32_t ranks = prepared_.job.workload.world_size;
  if (launch_.launcher.empty()) launch_.launcher = SlurmLauncher(ReadEnvironment(), ranks);
  if (!run_flags_.has_launcher() && !launch_.launcher.empty() && !HasSrun(ReadEnvironment())) {
    launch_.launcher.clear();
    const std::string warning =
        "The trials run on this host alone, and not on the Slurm allocation, because no srun is in "
        "PATH. Name a launcher with --launcher.";
    AddNote(prepared_.job.workload.notes, NoteCode::kAllocationUnused, warning);
    Tell("note: " + warning);
  }
  if (launch_.launcher.empty()) {
    CR_RETURN_IF_ERROR(CheckFitsOnOneHost(
        ranks, "give --launcher, or shrink the job with --world-size or --ranks"));
  }
  plan_ = PlanJob(prepared_.job, prepared_.pace);
  resolver_ = std::make_shared<VariantResolver>(plan_, options_, launch_);
  return absl::OkStatus();
}

absl::StatusOr<Notes> ExperimentFlags::Vet(std::span<const Variant> variants) const {
  return resolver_->Vet(variants);
}

std::map<std::string, std::string> ExperimentFlags::Identity(const std::string& design) const {
  ExperimentIdentity identity = IdentityOf(options_);
  identity["the job or its pace"] = DigestOf(plan_);
  identity["the command, its variants, its space or --threshold"] = DigestOf(design);
  identity["--launcher"] = Printable(WithoutSecrets(launch_.launcher));
  Variables steering = SelectRecordedVariables(ReadEnvironment(), {});
  // Each allocation has its own.
  steering.erase("CUDA_VISIBLE_DEVICES");
  for (const auto& [name, value] : variables()) steering[name] = value;
  for (const auto& [name, value] : steering) {
    identity[Printable(name)] = Printable(ShownValue(name, value));
  }
  return identity;
}

absl::Status ExperimentFlags::TakeUp(Journal& journal, const std::string& design) {
  const ExperimentIdentity identity = Identity(design);
  const std::string folder = Printable(result_.folder().string());
  // Failures alone are nothing to lose, and their cause may have been mended.
  const bool has_figures = std::ranges::any_of(journal.earlier(), [](const StoredTrial& stored) {
    return stored.trial.measurement.has_value();
  });
  std::optional<std::string> difference;
  if (const std::optional<JournalHeading>& heading = journal.heading()) {
    difference = FirstDifference(heading->identity, identity);
    if (seed_ && heading->seed != static_cast<uint64_t>(*seed_)) difference = "--seed";
  }
  if (has_figures && difference) {
    return InputError(
        "{} holds the trials of another experiment, which differs in {}; choose another place "
        "with -o, or add --overwrite",
        folder, *difference);
  }
  if (has_figures) {
    seed_ = static_cast<int32_t>(journal.heading()->seed);
    const int64_t stored = std::ssize(journal.earlier());
    journal.KeepFirst(TrialsThatStand(journal.earlier()));
    const int64_t dropped = stored - std::ssize(journal.earlier());
    Tell(fmt::format(
        "resuming with {} stored in {}{}", Counted(stored - dropped, "trial"), folder,
        dropped == 0 ? ""
                     : fmt::format(", without the {} at their end", Counted(dropped, "failure"))));
    return absl::OkStatus();
  }
  if (!journal.heading() || difference) CR_RETURN_IF_ERROR(result_.ClearEarlierResult());
  if (!seed_) seed_ = static_cast<int32_t>(std::random_device()() % kLargestSeed);
  std::error_code absent;
  fs::remove(result_.folder() / kTrialLogName, absent);
  return journal.Begin({static_cast<uint64_t>(*seed_), identity});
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
  CR_RETURN_IF_ERROR(TakeUp(*journal, design));
  if (journal->earlier().empty()) {
    // Were this run cut short, CI would publish them as its own.
    std::error_code absent;
    for (const std::string_view name : products) fs::remove(folder / name, absent);
  }
  RemoveHandOffs(folder);
  if (!run_flags_.has_launcher() && !launch_.launcher.empty()) {
    Tell("launching in this Slurm allocation with " + launch_.launcher);
  }
  const std::string how_to_resume =
      fmt::format("to resume, run the same command with -o {}{}", ShellWords({folder.string()}),
                  result_.overwrite() ? " and without --overwrite" : "");
  return NewRunner(prepared_.job, plan_, *resolver_, std::move(journal),
                   {.folder = folder,
                    .seed = static_cast<uint64_t>(seed_.value_or(0)),
                    .budget = budget_,
                    .trial_limit = trial_limit_,
                    .how_to_resume = how_to_resume});
}

}  // namespace commreplay
