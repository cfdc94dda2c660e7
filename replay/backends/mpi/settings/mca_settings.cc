#include "replay/backends/mpi/settings/mca_settings.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "fmt/ranges.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/settings/secrets.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using Findings = std::vector<SettingFinding>;

// Starts of the parameters that launchers read, or pass to their ranks.
constexpr auto kLaunchers = std::to_array<std::string_view>({"PREFIXES",
                                                             "cpu_type",
                                                             "errmgr",
                                                             "ess",
                                                             "grpcomm",
                                                             "hwloc_",
                                                             "initial_",
                                                             "iof",
                                                             "mca_base_env_list",
                                                             "mpi_oversubscribe",
                                                             "num_procs",
                                                             "odls",
                                                             "oob",
                                                             "orte_",
                                                             "plm",
                                                             "pmix",
                                                             "prte_",
                                                             "ras",
                                                             "regx",
                                                             "rmaps",
                                                             "rml",
                                                             "routed",
                                                             "rtc",
                                                             "schizo",
                                                             "shmem_RUNTIME_QUERY_hint",
                                                             "state"});

// As parameters name the collectives.
constexpr auto kCollectives = std::to_array<std::pair<std::string_view, Kind>>(
    {{"allgather", Kind::kAllGather},
     {"allgatherv", Kind::kAllGather},
     {"allreduce", Kind::kAllReduce},
     {"alltoall", Kind::kAllToAll},
     {"alltoallv", Kind::kAllToAll},
     {"barrier", Kind::kBarrier},
     {"bcast", Kind::kBroadcast},
     {"gather", Kind::kGather},
     {"reduce", Kind::kReduce},
     {"reduce_scatter", Kind::kReduceScatter},
     {"reduce_scatter_block", Kind::kReduceScatter},
     {"scatter", Kind::kScatter}});

bool SteersRanks(std::string_view name) {
  return name.starts_with(kMcaPrefix) &&
         std::ranges::none_of(kLaunchers, [&](std::string_view start) {
           return name.substr(kMcaPrefix.size()).starts_with(start);
         });
}

bool IsFromFile(const Setting& setting) {
  return setting.source != kFromFlag && setting.source != kFromEnvironment;
}

// The last line for a name comes first, since it wins.
std::vector<Setting> ParseFile(const SettingsFile& file) {
  std::vector<Setting> settings;
  for (const absl::string_view line : absl::StrSplit(file.text, '\n')) {
    const size_t equals = line.find('=');
    if (equals == absl::string_view::npos) continue;
    const std::string word(absl::StripAsciiWhitespace(line.substr(0, equals)));
    const std::string name = std::string(kMcaPrefix) + word;
    if (word.empty() || word.find_first_of("#/ ") != std::string::npos || !SteersRanks(name) ||
        SuggestsSecret(name)) {
      continue;
    }
    settings.push_back({.name = name,
                        .requested = ShownValue(
                            name, std::string(absl::StripAsciiWhitespace(line.substr(equals + 1)))),
                        .source = file.path});
  }
  std::ranges::reverse(settings);
  return settings;
}

std::string ComponentOf(const std::string& name) {
  return name.substr(0, name.find('_', name.find('_') + 1));
}

void ExplainUnknown(const Setting& setting, const McaParameters& parameters, Findings& findings) {
  const std::string name = setting.name.substr(kMcaPrefix.size());
  const std::string component = ComponentOf(name);
  std::vector<std::string> names;
  bool component_loaded = false;
  for (const auto& entry : parameters) {
    names.push_back(entry.first);
    component_loaded |= ComponentOf(entry.first) == component;
  }
  const std::optional<std::string> nearest = NearestSpelling(name, names);
  // coll_han_priority is no slip for coll_sm_priority, nor is one framework's name for another's.
  const bool slip =
      nearest && absl::StrContains(name, "_") &&
      NearestSpelling(component.substr(component.find('_') + 1),
                      std::array{ComponentOf(*nearest).substr(nearest->find('_') + 1)});
  if (slip) {
    findings.push_back(FindingAbout(
        setting, NoteCode::kSettingIneffective, "has no effect: Open MPI has no such parameter",
        fmt::format("write {}{}", IsFromFile(setting) ? "" : kMcaPrefix, *nearest)));
  } else if (setting.source == kFromFlag || (component_loaded && !IsFromFile(setting))) {
    // Sites set parameters for components that few runs load.
    findings.push_back(FindingAbout(
        setting, NoteCode::kSettingIneffective,
        "has no effect: no component of Open MPI that this run loaded has that parameter",
        "see the names with ompi_info --all"));
  }
}

// Open MPI reads digits and then K, M or G, and takes anything else for 0 or ignores it.
bool IsNumber(const std::string& text) {
  char* end = nullptr;
  std::strtoull(text.c_str(), &end, 0);
  const std::string unit = absl::AsciiStrToLower(end);
  return end != text.c_str() && (unit.empty() || absl::StrContains("kmg", unit.substr(0, 1)));
}

// How to mend a value that Open MPI could not read, if it is one.
std::optional<std::string> RemedyForValue(const std::string& text, const McaParameter& parameter) {
  if (absl::EqualsIgnoreCase(text, parameter.value)) return std::nullopt;
  if (parameter.type == "bool") {
    constexpr auto kWords = std::to_array<std::string_view>(
        {"true", "t", "enabled", "yes", "y", "false", "f", "disabled", "no", "n"});
    if (IsNumber(text) || std::ranges::count(kWords, text) > 0) return std::nullopt;
    return "give 1 or 0";
  }
  if (parameter.type == "string" || parameter.type == "version_string" ||
      parameter.type == "double") {
    return std::nullopt;
  }
  if (parameter.words.empty())
    return IsNumber(text) ? std::nullopt : std::optional("give a number");
  // Other lists of words, such as levels and flags, also take numbers and mixtures.
  if (!parameter.words.contains("0") || parameter.words.at("0") != "ignore" ||
      parameter.words.contains(text)) {
    return std::nullopt;
  }
  std::vector<std::string> words;
  words.reserve(parameter.words.size());
  for (const auto& entry : parameter.words) words.push_back(entry.second);
  if (const auto nearest = NearestSpelling(text, words)) return "write " + *nearest;
  return fmt::format("choose from {}", fmt::join(words, ", "));
}

void ReadBack(Setting& setting, const McaParameters& parameters, Findings& findings) {
  const auto found = parameters.find(setting.name.substr(kMcaPrefix.size()));
  if (found == parameters.end()) {
    ExplainUnknown(setting, parameters, findings);
    return;
  }
  const McaParameter& parameter = found->second;
  setting.effective = ShownValue(setting.name, parameter.value);
  setting.confirmed = true;
  if (const auto remedy = RemedyForValue(setting.requested, parameter)) {
    findings.push_back(FindingAbout(
        setting, NoteCode::kSettingIneffective,
        fmt::format("is not a valid value, and Open MPI uses {}", *setting.effective), *remedy));
  }
}

void Void(Setting& setting, const std::string& why, const std::string& remedy, Findings& findings) {
  findings.push_back(
      FindingAbout(setting, NoteCode::kSettingIneffective, "has no effect: " + why, remedy));
  setting.effective.reset();
  setting.confirmed = false;
}

void CheckCallForm(Setting& setting, const McaParameters& parameters, const MpiCallForms& calls,
                   Findings& findings) {
  for (const auto& [word, kind] : kCollectives) {
    const std::string blocking = fmt::format("coll_tuned_{}_algorithm", word);
    const std::string non_blocking = fmt::format("coll_libnbc_i{}_algorithm", word);
    const std::string name = setting.name.substr(kMcaPrefix.size());
    if (name != blocking && name != non_blocking) continue;
    const bool for_blocking = name == blocking;
    if ((for_blocking ? calls.blocking : calls.non_blocking).contains(kind)) return;
    if (!(for_blocking ? calls.non_blocking : calls.blocking).contains(kind)) {
      // Open MPI builds some collectives from others, so the value may still matter.
      if (setting.source == kFromFlag) {
        findings.push_back(
            FindingAbout(setting, NoteCode::kSettingNarrowed,
                         fmt::format("is for {} calls, and the job has none on MPI", Name(kind)),
                         "leave it out"));
      }
    } else if (for_blocking) {
      Void(setting, fmt::format("the job's {} calls are all non-blocking", Name(kind)),
           parameters.contains(non_blocking)
               ? fmt::format("set {}{}, or use --pace isolated", kMcaPrefix, non_blocking)
               : "use --pace isolated, which makes them blocking",
           findings);
    } else {
      Void(setting, fmt::format("the job's {} calls are all blocking", Name(kind)),
           fmt::format("set {}{} and {}=1", kMcaPrefix, blocking, kDynamicRules), findings);
    }
  }
}

void CheckAlgorithm(Setting& setting, const McaParameters& parameters,
                    const std::optional<MpiCallForms>& calls, Findings& findings) {
  if (!setting.effective || setting.effective == "ignore") return;
  if (calls) CheckCallForm(setting, parameters, *calls, findings);
  const auto rules = parameters.find(std::string(kDynamicRules).substr(kMcaPrefix.size()));
  if (NeedsDynamicRules(setting.name) && rules != parameters.end() &&
      rules->second.value == "false") {
    Void(setting, "Open MPI's dynamic rules are off", fmt::format("set {}=1 too", kDynamicRules),
         findings);
  }
}

}  // namespace

std::vector<SettingsFile> ReadMcaFiles(const McaParameters& parameters) {
  std::vector<SettingsFile> files;
  const auto list = parameters.find("mca_base_param_files");
  if (list == parameters.end()) return files;
  for (const absl::string_view path : absl::StrSplit(list->second.value, ',')) {
    if (auto file = ReadSettingsFile(std::string(path))) files.push_back(*std::move(file));
  }
  return files;
}

VettedSettings VetMcaSettings(const RequestedVariables& variables,
                              std::span<const SettingsFile> files, const McaParameters& parameters,
                              const std::optional<MpiCallForms>& calls) {
  // Another MPI, or an Open MPI that would not say.
  if (parameters.empty()) return {};
  VettedSettings vetted = {.settings = SettingsAmong(variables, SteersRanks)};
  std::vector<Setting>& settings = vetted.settings;
  for (const SettingsFile& file : files)
    std::ranges::move(ParseFile(file), std::back_inserter(settings));
  // From files that are not among `files`, such as the site's overrides, which beat all else.
  for (const auto& [word, parameter] : parameters) {
    const std::string name = std::string(kMcaPrefix) + word;
    if (!parameter.file.empty() && SteersRanks(name) && !SuggestsSecret(name) &&
        std::ranges::count(files, parameter.file, &SettingsFile::path) == 0) {
      settings.insert(
          settings.begin(),
          {.name = name, .requested = ShownValue(name, parameter.value), .source = parameter.file});
    }
  }
  std::ranges::stable_sort(settings, {}, &Setting::name);
  for (size_t i = 0; i < settings.size(); ++i) {
    if (i > 0 && settings[i - 1].name == settings[i].name) continue;
    ReadBack(settings[i], parameters, vetted.findings);
    CheckAlgorithm(settings[i], parameters, calls, vetted.findings);
  }
  // A distribution's file is mostly about components that this run never loads.
  std::erase_if(settings, [&](const Setting& setting) {
    return IsFromFile(setting) && !parameters.contains(setting.name.substr(kMcaPrefix.size())) &&
           std::ranges::count(vetted.findings, setting.name, &SettingFinding::name) == 0;
  });
  return vetted;
}

void DropLaunchDefaults(std::vector<Setting>& settings) {
  constexpr auto kDefaults = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"OMPI_MCA_btl", "self,vader"},
       {"OMPI_MCA_mpi_yield_when_idle", "1"},
       {"OMPI_MCA_pml", "ob1"}});
  for (const auto& pair : kDefaults) {
    const Setting* winner = FindSetting(settings, pair.first);
    if (winner != nullptr && winner->source == kFromEnvironment &&
        winner->requested == pair.second) {
      std::erase_if(settings, [&](const Setting& setting) { return setting.name == pair.first; });
    }
  }
}

}  // namespace commreplay
