#include "replay/experiment/trials/resume.h"

#include <algorithm>
#include <limits>
#include <random>

#include "replay/engine/rank_settings.h"
#include "replay/experiment/trials/digest.h"
#include "replay/os/logging.h"
#include "replay/result/command_line.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// The first release's trials lack it, and took the median.
constexpr char kStepDefinition[] = "the definition of a step";

// The name of something that only one of them has, or that they have with different values.
std::optional<std::string> FirstDifference(const ExperimentIdentity& a,
                                           const ExperimentIdentity& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  if (in_a == a.end() && in_b == b.end()) return std::nullopt;
  return in_a == a.end() || (in_b != b.end() && in_b->first < in_a->first) ? in_b->first
                                                                           : in_a->first;
}

// What a process that was killed could not remove.
void RemoveLaunchFolders(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(".commreplay-")) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

void Resume(Journal& journal) {
  const int64_t stored = std::ssize(journal.earlier());
  journal.KeepFirst(TrialsThatStand(journal.earlier()));
  const int64_t dropped = stored - std::ssize(journal.earlier());
  Tell(fmt::format(
      "resuming with {} stored in {}{}", Counted(stored - dropped, "trial"),
      Printable(journal.folder().string()),
      dropped == 0 ? ""
                   : fmt::format(", without the {} at their end", Counted(dropped, "failure"))));
}

}  // namespace

ExperimentIdentity IdentityOf(const JobPlan& plan, const RunOptions& run,
                              const LaunchOptions& launch, const std::string& design) {
  ExperimentIdentity identity = IdentityOf(run);
  identity["the job or its pace"] = DigestOf(plan);
  identity["the command, its variants, its space or --threshold"] = DigestOf(design);
  identity[kStepDefinition] = "mean";
  const std::string launcher = WithoutSecrets("--launcher", launch.launcher);
  identity["--launcher"] =
      Printable(launcher == launch.launcher ? launcher : Fingerprint(launch.launcher));
  Variables steering = SelectRecordedVariables(ReadEnvironment(), {});
  // Each allocation has its own.
  steering.erase("CUDA_VISIBLE_DEVICES");
  for (const auto& [name, value] : launch.variables) steering[name] = value;
  for (const auto& [name, value] : steering)
    identity[Printable(name)] = Printable(ShownValue(name, value));
  return identity;
}

size_t TrialsThatStand(std::span<const StoredTrial> stored) {
  const auto has_run = [](const StoredTrial& each) {
    return each.trial.measurement || each.trial.wrong_data;
  };
  size_t count = stored.size();
  while (count > 0 && !has_run(stored[count - 1])) --count;

  const auto once_ran = [&](const StoredTrial& failed) {
    return std::ranges::any_of(stored.first(count), [&](const StoredTrial& earlier) {
      return earlier.trial.variant == failed.trial.variant && has_run(earlier);
    });
  };
  return std::ranges::any_of(stored.subspan(count), once_ran) ? count : stored.size();
}

absl::Status ResumeOrBegin(Journal& journal, const ExperimentIdentity& identity,
                           std::optional<int32_t> seed,
                           absl::FunctionRef<absl::Status()> clear_result) {
  const std::optional<JournalHeading>& heading = journal.heading();
  std::optional<std::string> difference;
  if (heading) difference = FirstDifference(heading->identity, identity);
  if (heading && seed && heading->seed != static_cast<uint64_t>(*seed)) difference = "--seed";
  // Failures alone are nothing to lose, and their cause may have been mended.
  const bool has_figures = std::ranges::any_of(journal.earlier(), [](const StoredTrial& stored) {
    return stored.trial.measurement.has_value();
  });
  if (has_figures && !heading->identity.contains(kStepDefinition)) {
    return InputError(
        "{0} holds trials that took the median of the steps, and are not pooled with ones that "
        "take the mean; `commreplay report {0}` still shows them. Choose another place with -o, or "
        "add --overwrite",
        Printable(journal.folder().string()));
  }
  if (has_figures && difference) {
    return InputError(
        "{} holds the trials of another experiment, which differs in {}; choose another place "
        "with -o, or add --overwrite",
        Printable(journal.folder().string()), *difference);
  }
  if (has_figures) {
    Resume(journal);
  } else {
    if (!heading || difference) CR_RETURN_IF_ERROR(clear_result());
    std::error_code absent;
    fs::remove(journal.folder() / kTrialLogName, absent);
    const uint64_t drawn = std::random_device()() % std::numeric_limits<int32_t>::max();
    CR_RETURN_IF_ERROR(journal.Begin({seed ? static_cast<uint64_t>(*seed) : drawn, identity}));
  }
  RemoveLaunchFolders(journal.folder());
  return absl::OkStatus();
}

}  // namespace commreplay
