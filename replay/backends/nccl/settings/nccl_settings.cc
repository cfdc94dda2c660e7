#include "replay/backends/nccl/settings/nccl_settings.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "fmt/ranges.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_checks.h"
#include "replay/backends/nccl/settings/nccl_conf.h"
#include "replay/backends/settings/secrets.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using Findings = std::vector<SettingFinding>;

// A value of Setting::source.
constexpr std::string_view kFromPlugin = "plugin";

bool IsSetting(std::string_view name) {
  // A launcher's address for one run.
  return LooksLikeNcclVariable(name) && name != "NCCL_COMM_ID";
}

std::string RemedyForName(const std::string& name, const NcclContext& context) {
  std::vector<std::string> known(context.names_in_library.begin(), context.names_in_library.end());
  for (const NcclVariable& variable : NcclVariables()) {
    if (!variable.dropped || context.rules() < *variable.dropped) known.emplace_back(variable.name);
  }
  if (const auto nearest = NearestSpelling(name, known)) return "write " + *nearest;
  // NCCL_PROTOCOL, NCCL_ALGORITHM.
  for (const std::string& start : known) {
    if (name.starts_with(start) && name[start.size()] != '_') return "write " + start;
  }
  return "check its spelling, unless a plugin reads it";
}

// Whether the library or a plugin reads a variable of this name. Says why if not.
bool IsRead(const Setting& setting, const NcclContext& context, Findings& findings) {
  const auto unread = [&](const std::string& why, const std::string& remedy) {
    findings.push_back(
        FindingAbout(setting, NoteCode::kSettingIneffective, "has no effect: " + why, remedy));
    return false;
  };
  const std::string library = context.library();
  if (context.names_in_library.contains(setting.name)) return true;
  const bool file_knows = !context.names_in_library.empty();
  if (const NcclVariable* variable = FindNcclVariable(setting.name)) {
    if (context.rules() < variable->since) {
      return unread(
          fmt::format("it came with NCCL {}, and this is {}", variable->since.Text(), library),
          "load a later release with --library");
    }
    if (variable->dropped && context.rules() >= *variable->dropped) {
      return unread(fmt::format("NCCL {} and later do not read it", variable->dropped->Text()),
                    "leave it out");
    }
    return !file_knows || context.rules_are_exact() ||
           unread(library + " does not read it", "leave it out");
  }
  if (const auto reader = OtherReaderOf(setting.name)) {
    return reader == OtherReader::kPlugin ||
           unread("it is for PyTorch or other tools, not for " + library, "leave it out");
  }
  if (setting.name.starts_with("RCCL_")) {
    if (context.gpu.vendor != GpuVendor::kAmd) return unread("only RCCL reads it", "leave it out");
    if (!file_knows) return true;
  }
  const bool sure = file_knows || context.rules_are_exact();
  return unread(sure ? library + " has no such variable"
                     : fmt::format("NCCL up to {} has no such variable", kNewestKnownNccl.Text()),
                RemedyForName(setting.name, context));
}

void CheckConfFileWasRead(std::span<const SettingsFile> files, GpuVendor vendor,
                          VettedSettings& vetted) {
  const auto named = std::ranges::find(vetted.settings, "NCCL_CONF_FILE", &Setting::name);
  if (named == vetted.settings.end() || named->effective.value_or("").empty() ||
      std::ranges::count(files, named->requested, &SettingsFile::path) > 0) {
    return;
  }
  named->effective.reset();
  vetted.findings.push_back(
      FindingAbout(*named, NoteCode::kSettingMisread,
                   fmt::format("names no readable file, and {} then skips ~/.{} as well",
                               LibraryName(vendor), ConfFileName(vendor)),
                   "give a path that every host can read, in --env or the environment"));
}

void CheckBuffers(const NcclContext& context, VettedSettings& vetted) {
  for (SettingFinding& overrun : FindNcclOverruns(context, vetted.settings)) {
    // Of a size such as "4M", enough has been said.
    if (std::ranges::none_of(vetted.findings, [&](const SettingFinding& finding) {
          return finding.name == overrun.name && finding.code == NoteCode::kSettingMisread;
        })) {
      vetted.findings.push_back(std::move(overrun));
    }
  }
}

// A network plugin such as aws-ofi-nccl sets variables in the rank before NCCL reads them.
void AddSettingsOfPlugins(const RequestedVariables& variables, const NcclContext& context,
                          std::vector<Setting>& settings, std::vector<Setting>& overridden) {
  for (Setting& setting : SettingsAmong({.values = context.after_start}, IsSetting)) {
    setting.source = kFromPlugin;
    const auto known = std::ranges::find(settings, setting.name, &Setting::name);
    if (known == settings.end()) {
      settings.push_back(std::move(setting));
      continue;
    }
    // NCCL itself copies its files into the environment.
    const auto before = variables.values.find(setting.name);
    if (before != variables.values.end() && before->second != context.after_start.at(setting.name))
      overridden.insert(overridden.begin(), std::exchange(*known, std::move(setting)));
  }
}

// What a plugin sets is not the user's to mend, so only a danger is reported.
void NoteSettingsOfPlugins(VettedSettings& vetted) {
  std::erase_if(vetted.findings, [](const SettingFinding& finding) {
    return finding.source == kFromPlugin && finding.code != NoteCode::kSettingUnsafe;
  });
  std::vector<std::string> names;
  for (const Setting& setting : vetted.settings) {
    if (setting.source == kFromPlugin) names.push_back(Printable(setting.name));
  }
  if (names.empty()) return;
  vetted.findings.push_back(
      {.code = NoteCode::kSetByPlugin,
       .message = fmt::format("A plugin set {} as the library started", fmt::join(names, ", ")),
       .remedy = "expect the same in the job"});
}

}  // namespace

VettedSettings VetNcclSettings(const RequestedVariables& variables,
                               std::span<const SettingsFile> files, const NcclContext& context) {
  VettedSettings vetted = {.settings = SettingsAmong(variables, IsSetting)};
  std::set<std::string> names;
  for (const Setting& setting : vetted.settings) names.insert(setting.name);
  std::vector<Setting> overridden;
  for (const SettingsFile& file : files) {
    NcclConf conf = ParseNcclConf(file, context.rules());
    for (Setting& setting : conf.settings) {
      if (!IsSetting(setting.name)) continue;
      (names.insert(setting.name).second ? vetted.settings : overridden)
          .push_back(std::move(setting));
    }
    std::ranges::move(conf.lost.settings, std::back_inserter(overridden));
    std::ranges::move(conf.lost.findings, std::back_inserter(vetted.findings));
  }
  AddSettingsOfPlugins(variables, context, vetted.settings, overridden);
  // Images and job scripts set these for others, with no thought of this run.
  std::erase_if(vetted.settings, [&](const Setting& setting) {
    return setting.source != kFromFlag && OtherReaderOf(setting.name) == OtherReader::kFramework &&
           !context.names_in_library.contains(setting.name);
  });
  for (Setting& setting : vetted.settings) {
    if (IsRead(setting, context, vetted.findings)) {
      setting.effective = EffectiveNcclValue(setting, context, vetted.findings);
    }
  }
  CheckConfFileWasRead(files, context.gpu.vendor, vetted);
  CheckNcclSelection(context, vetted);
  CheckNcclConditions(context, vetted);
  CheckBuffers(context, vetted);
  NoteSettingsOfPlugins(vetted);
  std::ranges::move(overridden, std::back_inserter(vetted.settings));
  std::ranges::stable_sort(vetted.settings, {}, &Setting::name);
  return vetted;
}

VettedSettings VetUnusedNcclSettings(const RequestedVariables& variables) {
  VettedSettings vetted = {.settings = SettingsAmong(variables, IsSetting)};
  std::erase_if(vetted.settings,
                [](const Setting& setting) { return setting.source != kFromFlag; });
  for (const Setting& setting : vetted.settings) {
    vetted.findings.push_back(FindingAbout(setting, NoteCode::kSettingIneffective,
                                           "has no effect: this run used MPI alone",
                                           "run on GPUs with --backend nccl"));
  }
  return vetted;
}

void ConfirmNcclSettings(const std::map<std::string, std::string>& read,
                         std::vector<Setting>& settings) {
  const std::string* previous_name = nullptr;
  for (Setting& setting : settings) {
    const bool overridden = previous_name != nullptr && *previous_name == setting.name;
    previous_name = &setting.name;
    const auto found = read.find(setting.name);
    // What it reports of its log is what the back end asked for, in order to read it.
    if (overridden || !setting.effective || found == read.end() ||
        setting.name.starts_with("NCCL_DEBUG")) {
      continue;
    }
    const std::string value = ShownValue(setting.name, found->second);
    // NCCL reports a value as it reads it, before it clamps it or finds no use for it.
    const std::optional<int64_t> number = ReadNcclInteger(setting.requested);
    const bool as_requested = absl::EqualsIgnoreCase(value, setting.requested) ||
                              (number && value == std::to_string(*number));
    if (as_requested && !absl::EqualsIgnoreCase(value, *setting.effective)) continue;
    setting.effective = value;
    setting.confirmed = true;
  }
}

}  // namespace commreplay
