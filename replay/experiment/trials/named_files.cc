#include "replay/experiment/trials/named_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "replay/backends/mpi/settings/mca_names.h"
#include "replay/backends/nccl/settings/nccl_installation.h"
#include "replay/backends/nccl/settings/nccl_variables.h"
#include "replay/backends/settings/launcher_arguments.h"
#include "replay/coordinator/mpi_installation.h"
#include "replay/experiment/trials/libraries.h"
#include "replay/launch/launcher.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

bool HasPart(const std::string& name, std::initializer_list<const char*> parts) {
  const std::string words = "_" + absl::AsciiStrToUpper(name) + "_";
  return std::ranges::any_of(parts,
                             [&](const char* part) { return absl::StrContains(words, part); });
}

bool NamesOutput(const std::string& name) {
  return HasPart(name, {"_DUMP_", "_DEBUG_FILE_", "_LOG_FILE_", "_LOGFILE_", "_OUTPUT_", "_DEST_",
                        "_PROXY_PROFILE_", "_MONITORING_FILENAME_"});
}

// Each allocation has its own, and an experiment may resume on other hosts.
bool NamesHosts(const std::string& name) {
  return HasPart(
      name, {"HOSTFILE_", "_HOST_FILE_", "RANKFILE_", "_RANK_FILE_", "MACHINEFILE_", "NODEFILE_"});
}

// Files whose lines are settings, and may name more files.
bool NamesSettingsFile(const std::string& name) {
  return HasPart(name, {"_NCCL_CONF_FILE_", "_PARAM_FILE", "_ENVAR_FILE_"});
}

bool NamesInput(const std::string& name) {
  return IsReadByLibraries(name) &&
         HasPart(name, {"_CONFIG_FILE_", "_TOPO_FILE_", "_GRAPH_FILE_", "_RULES_FILENAME_",
                        "_XML_FILES_", "_PLUGIN_", "_LD_PRELOAD_"});
}

class FileFinder {
 public:
  explicit FileFinder(Variables environment) : environment_(std::move(environment)) {}

  // `prefix` makes a variable of a line's name.
  void AddSettingsFile(const fs::path& path, std::string_view prefix) {
    if (!Add({Printable(path.string()), path.string(), true, true})) return;
    const std::string text = ReadSettingsFile(path.string()).value_or(SettingsFile()).text;
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      const std::pair<std::string, std::string> setting =
          absl::StrSplit(line, absl::MaxSplits('=', 1));
      const std::string name(absl::StripAsciiWhitespace(setting.first));
      if (AssignedName(name + "=").empty()) continue;
      AddVariable(std::string(prefix) + name,
                  std::string(absl::StripAsciiWhitespace(setting.second)));
    }
  }

  void AddVariable(const std::string& name, const std::string& value) {
    if (NamesOutput(name) || NamesHosts(name)) return;
    std::vector<std::string> paths =
        absl::StrSplit(value, absl::ByAnyChar(",:; \""), absl::SkipEmpty());
    if (name.starts_with("NCCL_") && name.ends_with("_PLUGIN")) AddPluginPaths(name, paths);
    // A path may have such signs in it.
    paths.push_back(value);
    const bool is_hidden = ShownValue(name, value) != value;
    int count = 0;
    for (const std::string& path : paths) {
      if (NamesSettingsFile(name) && !is_hidden) {
        AddSettingsFile(path, name.starts_with(kMcaPrefix) ? kMcaPrefix : "");
        continue;
      }
      const std::string label =
          is_hidden ? fmt::format("file {} of {}", count + 1, Printable(name)) : Printable(path);
      count += Add({label, path, NamesInput(name), is_hidden}) ? 1 : 0;
    }
  }

  std::vector<NamedFile> files() && { return std::move(files_); }

 private:
  // NCCL_TUNER_PLUGIN=x stands for x or libnccl-tuner-x.so on the loader's path.
  void AddPluginPaths(const std::string& name, std::vector<std::string>& paths) const {
    const std::vector<std::string> words = absl::StrSplit(absl::AsciiStrToLower(name), '_');
    const std::vector<fs::path> folders = FoldersIn(environment_, "LD_LIBRARY_PATH");
    for (const std::string& given : std::vector(paths)) {
      if (absl::StrContains(given, "/")) continue;
      for (const fs::path& folder : folders) {
        paths.push_back(fmt::format("{}/{}", folder.string(), given));
        paths.push_back(fmt::format("{}/libnccl-{}-{}.so", folder.string(), words[1], given));
      }
    }
  }

  bool Add(NamedFile file) {
    std::error_code absent;
    if (!fs::is_regular_file(file.path, absent) || !seen_.insert(file.path).second) return false;
    files_.push_back(std::move(file));
    return true;
  }

  const Variables environment_;
  std::set<std::string> seen_;
  std::vector<NamedFile> files_;
};

void AddNcclFiles(const Variables& environment, GpuVendor vendor, FileFinder& finder) {
  // Releases differ in where they look for the user's file.
  for (const NcclRelease release : {NcclRelease{}, kNewestKnownNccl}) {
    for (const SettingsFile& file : ReadNcclConfFiles({environment}, release, vendor)) {
      finder.AddSettingsFile(file.path, "");
    }
  }
}

// Those of UCX, UCC and libfabric, which either back end may run on.
void AddNetworkFiles(const Variables& environment, FileFinder& finder) {
  const std::string home = TextIn(environment, "HOME");
  for (const std::string& path :
       {std::string("/etc/ucx/ucx.conf"), home + "/ucx.conf", std::string("ucx.conf"),
        TextIn(environment, "UCX_CONFIG_DIR") + "/ucx.conf", home + "/ucc.conf",
        std::string("/etc/libfabric.conf")}) {
    finder.AddSettingsFile(path, "");
  }
}

}  // namespace

std::vector<NamedFile> FindNamedFiles(const ResolvedVariant& resolved) {
  Variables given = resolved.launch.variables;
  given.merge(ReadLauncherArguments(resolved.launch.launcher).variables);
  Variables environment = given;
  environment.merge(ReadEnvironment());

  FileFinder finder(environment);
  if (const BackendTraits& used = resolved.backends.device->traits(); TakesNcclSettings(used)) {
    AddNcclFiles(environment, used.vendor, finder);
  }
  const std::string& mpirun = resolved.setup.mpirun;
  for (const fs::path& file :
       McaParameterFiles(environment, mpirun.empty() ? MatchingMpirun() : mpirun)) {
    finder.AddSettingsFile(file, kMcaPrefix);
  }
  AddNetworkFiles(environment, finder);
  for (const auto& [name, value] : environment) {
    if (IsReadByLibraries(name) || given.contains(name)) finder.AddVariable(name, value);
  }
  return std::move(finder).files();
}

}  // namespace commreplay
