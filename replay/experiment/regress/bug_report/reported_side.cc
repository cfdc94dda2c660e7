#include "replay/experiment/regress/bug_report/reported_side.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/analysis/comparison/measurement.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/registry/registry.h"
#include "replay/experiment/regress/bug_report/public_settings.h"
#include "replay/os/environment.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

// The starts of names in Measurement::environment, whose values the program or the hardware gives.
constexpr auto kPlatformNames = std::to_array<std::string_view>(
    {"device", "driver", "network", "cores per host", "ranks per host", kTransportName, "nodes (",
     "NVLink clique ("});

NamedValues PlatformOf(const Measurement& launch) {
  NamedValues platform;
  for (const auto& [name, value] : launch.environment) {
    const auto starts_name = [&name = name](std::string_view start) {
      return name.starts_with(start);
    };
    if (std::ranges::any_of(kPlatformNames, starts_name) && !launch.settings.contains(name))
      platform[name] = value;
  }
  return platform;
}

// Where ranks differ, a measurement lists their values.
std::string PublicValues(const std::string& name, const std::string& listed) {
  const std::vector<std::string> values = absl::StrSplit(listed, " | ");
  std::set<std::string> shown;
  for (const std::string& value : values)
    shown.insert(value == "(unset)" ? value : PublicValue(name, value));
  return fmt::format("{}", fmt::join(shown, " | "));
}

void AddVariables(const Measurement& launch, const Measurement& other, const Variant& variant,
                  ReportedSide& side) {
  const bool on_gpus = TraitsOf(launch.backend).on_gpus();
  // The variant's own count even where they are not read back.
  NamedValues values = variant.variables;
  for (const auto& [name, outcome] : launch.settings) {
    if (outcome != SettingOutcome::kIgnored)
      values.emplace(name, TextIn(launch.environment, name.c_str()));
  }
  for (const auto& [name, value] : values) {
    const bool differs =
        TextIn(launch.environment, name.c_str()) != TextIn(other.environment, name.c_str()) ||
        !launch.environment.contains(name);
    // Beside NCCL, Open MPI only starts the ranks.
    if (!HasPublicName(name) || (on_gpus && name.starts_with(kMcaPrefix) && !differs)) continue;
    side.settings[name] = PublicValues(name, value);
    // Another cluster has other devices.
    const bool is_of_hosts = SharingOf(name) == Sharing::kPerRank || name == "CUDA_VISIBLE_DEVICES";
    if (PublicValue(name, value) == kHidden) {
      if (differs) side.hidden_differences.push_back(name);
      // The other side's plugin or rules would do nothing without it.
      if (!differs && name.starts_with("NCCL_TUNER_")) side.variables[name] = kFillIn;
    } else if (differs || !is_of_hosts) {
      side.variables[name] = value;
    }
  }
}

void AddGpuOptions(const GpuOptions& options, NamedValues& settings) {
  settings["buffer registration"] = Name(options.registration);
  settings["CUDA graph"] = options.cuda_graph ? "yes" : "no";
  settings["stream priority"] = Name(options.priority);
  for (const CommunicatorSetting& each : options.communicator_settings) {
    if (each.field == "commName") continue;
    std::string& values = settings[fmt::format("ncclConfig_t {}{}", each.field,
                                               each.group.empty() ? "" : ", of some groups")];
    values += values.empty() ? "" : " | ";
    values += IsPlainText(each.value, "_ ") ? each.value : std::string(kHidden);
  }
}

}  // namespace

ReportedSide ReportedSideOf(const Measurement& launch, const Measurement& other,
                            const Variant& variant, const GpuOptions& options) {
  ReportedSide side{.version = PublicVersionOf(launch), .platform = PlatformOf(launch)};
  AddVariables(launch, other, variant, side);
  if (TraitsOf(launch.backend).on_gpus()) AddGpuOptions(options, side.settings);
  std::set<std::string> codes;
  for (const Note& note : launch.notes) {
    const bool is_of_hosts = note.kind == "transport" || note.kind == "environment";
    if (is_of_hosts && note.severity() == Severity::kWarning) codes.emplace(Name(note.code));
  }
  side.warnings = {codes.begin(), codes.end()};
  return side;
}

std::string PublicVersionOf(const Measurement& launch) {
  const std::string& version = launch.library_version;
  const size_t start = version.find_first_of("0123456789");
  if (start == std::string::npos) return "unknown";
  return version.substr(start, version.find_first_not_of("0123456789.", start) - start);
}

int64_t CountUnnamedDifferences(const Variant& baseline, const Variant& candidate) {
  return std::ranges::count_if(
      Differences(baseline.variables, candidate.variables),
      [](const EnvironmentChange& each) { return !HasPublicName(each.name); });
}

}  // namespace commreplay
