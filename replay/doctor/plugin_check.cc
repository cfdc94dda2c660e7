#include "replay/doctor/survey.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "fmt/ranges.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/settings/requests.h"
#include "replay/os/elf_file.h"
#include "replay/os/shared_library.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

struct PluginKind {
  // As in libnccl-net.so.
  const char* name;
  const char* variable;
  // An interface's version follows it.
  const char* symbol;
};

constexpr std::array kKinds = {PluginKind{"net", "NCCL_NET_PLUGIN", "ncclNetPlugin_v"},
                               PluginKind{"tuner", "NCCL_TUNER_PLUGIN", "ncclTunerPlugin_v"},
                               PluginKind{"profiler", "NCCL_PROFILER_PLUGIN", "ncclProfiler_v"}};
// Far beyond any release.
constexpr int kLastVersion = 40;

// NCCL looks plugins up by name, so the versions that it knows are among its strings.
std::set<int> VersionsKnownTo(const std::string& nccl_path, std::string_view symbol) {
  std::set<int> versions;
  const std::string constants = ElfFile(nccl_path).Constants();
  for (size_t at = 0; (at = constants.find(symbol, at)) != std::string::npos;) {
    at += symbol.size();
    versions.insert(std::atoi(constants.c_str() + at));
  }
  versions.erase(0);
  return versions;
}

Finding DescribePlugin(const PluginKind& kind, const SharedLibrary& plugin,
                       const std::string& nccl_path) {
  std::set<int> exported;
  const char* own_name = nullptr;
  for (int version = 1; version <= kLastVersion; ++version) {
    // Every version of every interface starts with the plugin's name.
    const auto* interface =
        plugin.Find<const char* const*>(fmt::format("{}{}", kind.symbol, version).c_str());
    if (interface == nullptr) continue;
    exported.insert(version);
    own_name = *interface;
  }
  if (exported.empty()) {
    return {Topic::kPlugins, Health::kWarning,
            fmt::format("{} exports no {}N, so NCCL ignores it", plugin.RealPath(), kind.symbol),
            fmt::format("set {} to a {} plugin", kind.variable, kind.name)};
  }
  const std::string text = fmt::format("{} plugin \"{}\" loads from {} and exports v{}", kind.name,
                                       own_name != nullptr ? own_name : "", plugin.RealPath(),
                                       fmt::join(exported, ", v"));
  const std::set<int> known = VersionsKnownTo(nccl_path, kind.symbol);
  if (known.empty() || std::ranges::find_first_of(exported, known) != exported.end()) {
    return {Topic::kPlugins, Health::kOk, text};
  }
  return {Topic::kPlugins, Health::kWarning,
          fmt::format("{}, but this NCCL takes only v{}, and ignores it", text,
                      fmt::join(known, ", v")),
          "use a build of the plugin for this release of NCCL"};
}

// `requested` is a path, a file name or a suffix. Empty means the default, which need not exist.
std::optional<Finding> CheckPlugin(const PluginKind& kind, const std::string& requested,
                                   const std::string& nccl_path, GpuVendor vendor) {
  std::vector<std::string> files;
  if (!requested.empty()) files.push_back(requested);
  if (requested.find('/') == std::string::npos) {
    for (const std::string& stem : PluginStems(kind.name, vendor)) {
      files.push_back(fmt::format("{}{}{}.so", stem, requested.empty() ? "" : "-", requested));
    }
  }
  for (const std::string& file : files) {
    const absl::StatusOr<SharedLibrary> plugin = SharedLibrary::Open(file);
    if (plugin.ok()) return DescribePlugin(kind, *plugin, nccl_path);
    const std::string error = Message(plugin.status());
    if (error.starts_with(file + ": cannot open shared object file")) continue;
    return Finding{Topic::kPlugins, Health::kWarning,
                   fmt::format("{} does not load ({}), and NCCL goes on without it", file, error),
                   "install what it needs, or add that to LD_LIBRARY_PATH"};
  }
  // An absent one is reported with the settings.
  return std::nullopt;
}

// Only starting a plugin would show which networks it has, but without one there are just two.
void CheckNamedNetwork(std::span<const Setting> settings, Findings& findings) {
  const Setting* net = FindSetting(settings, "NCCL_NET");
  if (net == nullptr || net->requested.empty()) return;
  if (absl::EqualsIgnoreCase(net->requested, "IB") ||
      absl::EqualsIgnoreCase(net->requested, "Socket"))
    return;
  findings.push_back(
      {Topic::kPlugins, Health::kWarning,
       fmt::format("NCCL_NET={} needs a net plugin, and none that works was found", net->requested),
       "add the plugin's folder to LD_LIBRARY_PATH, name its file with NCCL_NET_PLUGIN, or unset "
       "NCCL_NET"});
}

}  // namespace

Findings CheckPlugins(std::span<const Setting> settings, const std::string& nccl_path,
                      GpuVendor vendor) {
  Findings findings;
  for (const PluginKind& kind : kKinds) {
    const Setting* setting = FindSetting(settings, kind.variable);
    const std::string list = setting != nullptr ? setting->requested : "";
    if (list == "STATIC_PLUGIN") continue;
    for (const absl::string_view requested : absl::StrSplit(list, ',')) {
      if (absl::EqualsIgnoreCase(requested, "none")) continue;
      if (auto finding = CheckPlugin(kind, std::string(requested), nccl_path, vendor)) {
        findings.push_back(*std::move(finding));
      }
    }
    const bool is_net = &kind == &kKinds.front();
    if (is_net && std::ranges::count(findings, Health::kOk, &Finding::health) == 0) {
      CheckNamedNetwork(settings, findings);
    }
  }
  if (findings.empty()) findings.push_back({Topic::kPlugins, Health::kOk, "none found"});
  return findings;
}

}  // namespace commreplay
