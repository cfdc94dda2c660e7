#include "replay/experiment/regress/no_effect.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "fmt/ranges.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/backends/nccl/tuner_rules/tuner_rules.h"
#include "replay/backends/settings/requests.h"
#include "replay/experiment/trials/libraries.h"
#include "replay/experiment/trials/variant.h"
#include "replay/os/environment.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr char kTunerPlugin[] = "NCCL_TUNER_PLUGIN";
constexpr char kTunerRules[] = "NCCL_TUNER_CONFIG_FILE";

// What a variant comes to in a launch.
struct InEffect {
  std::set<std::string> libraries;
  std::string registration;
  // Without those that the back end is known to ignore.
  Variables variables;
  // On settings that have no effect.
  Notes notes;
};

// A note that both sides have is about something else, such as a line of nccl.conf.
const Note* WhyIgnored(const std::string& name, const InEffect& own, const InEffect& other) {
  const auto found = std::ranges::find_if(own.notes, [&](const Note& note) {
    return note.code == NoteCode::kSettingIneffective && note.subject == name &&
           std::ranges::count(other.notes, note) == 0;
  });
  return found == own.notes.end() ? nullptr : &*found;
}

std::optional<std::string> ValueInEffect(const std::string& name, const InEffect& own,
                                         const InEffect& other) {
  const auto found = own.variables.find(name);
  if (found == own.variables.end() || WhyIgnored(name, own, other) != nullptr) return std::nullopt;
  return found->second;
}

absl::Status CheckDiffer(const Variant& baseline, const InEffect& before, const Variant& candidate,
                         const InEffect& after) {
  if (DefinitionOf(baseline) == DefinitionOf(candidate) || before.libraries != after.libraries ||
      before.registration != after.registration) {
    return absl::OkStatus();
  }
  std::vector<std::string> reasons;
  if (baseline.library != candidate.library) reasons.emplace_back("Both load the same library");
  if (baseline.registration != candidate.registration)
    reasons.push_back("Both have register=" + after.registration);
  Variables named = baseline.variables;
  named.insert(candidate.variables.begin(), candidate.variables.end());
  for (const auto& [name, given] : named) {
    const std::optional<std::string> value = ValueInEffect(name, after, before);
    if (value != ValueInEffect(name, before, after)) return absl::OkStatus();
    const Note* why = WhyIgnored(name, after, before);
    if (why == nullptr) why = WhyIgnored(name, before, after);
    reasons.push_back(why != nullptr ? why->message
                      : value        ? fmt::format("Both have the same {}", name)
                      : name == kTunerRules
                          ? fmt::format("{} needs a {}", name, kTunerPlugin)
                          : fmt::format("No library of these trials uses {}", name));
  }
  return InputError(
      "variant {} can have no effect, since it runs just as {} does. {}. To compare the baseline "
      "with itself, give both the same settings; to run this all the same, give --rounds",
      Printable(candidate.name), Printable(baseline.name),
      Printable(fmt::format("{}", fmt::join(reasons, ". "))));
}

// The plugin would go on without any rule, and the trials would pass for trials of the rules.
absl::Status CheckRulesOf(const Variant& variant, const ResolvedVariant& resolved) {
  const auto named = variant.variables.find(kTunerRules);
  Variables variables = resolved.launch.variables;
  variables.merge(ReadEnvironment());
  const std::string plugin = std::filesystem::path(TextIn(variables, kTunerPlugin)).filename();
  if (named == variant.variables.end() || !absl::StrContains(plugin, "commreplay"))
    return absl::OkStatus();
  const auto refuse = [&](const std::string& why) {
    return InputError("variant {}: the tuner plugin would use none of its rules, since {}{}",
                      Printable(variant.name), Printable(named->second), why);
  };
  const std::optional<SettingsFile> file = ReadSettingsFile(named->second);
  // Other hosts may have it.
  if (!file) return resolved.launch.launcher.empty() ? refuse(" cannot be read") : absl::OkStatus();
  const TunerFile rules = ParseTunerRules(file->text);
  if (rules.faults.empty()) return absl::OkStatus();
  return refuse(
      fmt::format(":{} is damaged: {}", rules.faults.front().line, rules.faults.front().message));
}

InEffect ExpectedOf(const ResolvedVariant& resolved) {
  InEffect expected{.libraries = resolved.library_files,
                    .registration = std::string(Name(resolved.run.gpu.registration)),
                    .variables = resolved.launch.variables};
  const bool is_here = resolved.launch.launcher.empty();
  if (is_here) expected.variables.merge(ReadEnvironment());
  // Other hosts may have GPUs, and their own release of NCCL.
  if (!is_here && resolved.run.backend == BackendChoice::kAuto) return expected;
  const bool uses_nccl = TakesNcclSettings(resolved.backends.device->traits());
  const bool uses_mca = TakesMcaSettings(resolved.backends.host->traits());
  std::erase_if(expected.variables, [&](const auto& variable) {
    return (!uses_nccl && LooksLikeNcclVariable(variable.first)) ||
           (!uses_mca && variable.first.starts_with(kMcaPrefix));
  });
  if (is_here || !uses_nccl || !resolved.run.gpu.library.empty()) expected.notes = resolved.notes;
  return expected;
}

InEffect ReportedOf(const Variant& variant, const Measurement& launch) {
  const NamedValues& reported = launch.environment;
  const std::string of_host_groups = std::string(kOfHostGroups) + kLibraryName;
  InEffect effect{.libraries = {launch.library_path, launch.library_version,
                                TextIn(reported, of_host_groups.c_str())},
                  .registration = TextIn(reported, "register"),
                  .variables = variant.variables,
                  .notes = launch.notes};
  for (const auto& [name, outcome] : launch.settings) {
    if (!IsLibraryVariable(name) || IsChangedByBackend(name)) continue;
    if (outcome == SettingOutcome::kIgnored) {
      effect.variables.erase(name);
    } else {
      effect.variables[name] = TextIn(reported, name.c_str());
    }
  }
  // Judged only now, since the ranks' nccl.conf may name the plugin.
  if (!effect.variables.contains(kTunerPlugin)) effect.variables.erase(kTunerRules);
  return effect;
}

}  // namespace

absl::Status CheckCanHaveEffect(const Variant& baseline, const ResolvedVariant& of_baseline,
                                const Variant& candidate, const ResolvedVariant& of_candidate) {
  CR_RETURN_IF_ERROR(CheckRulesOf(baseline, of_baseline));
  CR_RETURN_IF_ERROR(CheckRulesOf(candidate, of_candidate));
  // Only the ranks can tell which library other hosts load by default.
  if (!of_baseline.launch.launcher.empty() && baseline.library.empty() != candidate.library.empty())
    return absl::OkStatus();
  return CheckDiffer(baseline, ExpectedOf(of_baseline), candidate, ExpectedOf(of_candidate));
}

absl::Status CheckHadEffect(const Variant& baseline, const Measurement& of_baseline,
                            const Variant& candidate, const Measurement& of_candidate) {
  return CheckDiffer(baseline, ReportedOf(baseline, of_baseline), candidate,
                     ReportedOf(candidate, of_candidate));
}

}  // namespace commreplay
