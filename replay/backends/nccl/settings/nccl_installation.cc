#include "replay/backends/nccl/settings/nccl_installation.h"

#include <dlfcn.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include <cstring>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "replay/backends/nccl/settings/library_path.h"
#include "replay/backends/nccl/settings/nccl_conf.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/os/elf_file.h"
#include "replay/os/environment.h"
#include "trace_schema/io/whole_file.h"

namespace commreplay {
namespace {

constexpr const char* kReadByEveryNccl = "NCCL_IGNORE_CPU_AFFINITY";

std::string UserConfPath(const RequestedVariables& variables, NcclRelease release,
                         const std::string& name) {
  std::string named = TextIn(variables.values, "NCCL_CONF_FILE");
  if (release >= kConfFileVariable && !named.empty()) return named;
  if (release >= kPortableConf) return TextIn(variables.values, "HOME") + "/." + name;
  const passwd* user = getpwuid(getuid());
  return user == nullptr ? "" : std::string(user->pw_dir) + "/." + name;
}

// Where dlopen looks when `library_path` calls it, the loader's cache aside.
std::vector<std::string> SearchFolders(const std::string& library_path) {
  void* loaded =
      library_path.empty() ? nullptr : dlopen(library_path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const std::unique_ptr<void, int (*)(void*)> handle(loaded ? loaded : dlopen(nullptr, RTLD_LAZY),
                                                     dlclose);
  Dl_serinfo sizes = {};
  if (!handle || dlinfo(handle.get(), RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(handle.get(), RTLD_DI_SERINFO, storage.data()) != 0) return {};
  std::vector<std::string> folders;
  for (const Dl_serpath& folder : std::span(&storage[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(folder.dls_name);
  }
  return folders;
}

// Without loading it, which would run its code.
bool LoaderFinds(const std::string& file, const std::string& library_path) {
  const auto readable = [](const std::string& path) { return access(path.c_str(), R_OK) == 0; };
  if (file.find('/') != std::string::npos) return readable(file);
  const absl::StatusOr<std::string> cache = ReadFile("/etc/ld.so.cache");
  return (cache.ok() && cache->find("/" + file + '\0') != std::string::npos) ||
         std::ranges::any_of(SearchFolders(library_path), [&](const std::string& folder) {
           return readable(folder + "/" + file);
         });
}

}  // namespace

std::optional<NcclRelease> ParseNcclRelease(const std::string& version) {
  const std::vector<std::string> parts = absl::StrSplit(version, absl::ByAnyChar(".+- "));
  NcclRelease release;
  if (parts.size() >= 3 && absl::SimpleAtoi(parts[0], &release.major) &&
      absl::SimpleAtoi(parts[1], &release.minor) && absl::SimpleAtoi(parts[2], &release.patch)) {
    return release;
  }
  return std::nullopt;
}

std::vector<SettingsFile> ReadNcclConfFiles(const RequestedVariables& variables,
                                            NcclRelease release, GpuVendor vendor) {
  const std::string name = ConfFileName(vendor);
  std::vector<SettingsFile> files;
  for (const std::string& path : {UserConfPath(variables, release, name), "/etc/" + name}) {
    if (!files.empty() && files.back().path == path) continue;
    // A usual way to shut out the user's file.
    if (path == "/dev/null") files.push_back({.path = path});
    if (auto file = ReadSettingsFile(path)) files.push_back(*std::move(file));
  }
  return files;
}

std::set<std::string> ReadNamesInLibrary(const std::string& path) {
  const std::string constants = ElfFile(path).Constants();
  std::set<std::string> names;
  for (const char* prefix : {"NCCL_", "RCCL_"}) {
    // The linker may store a name as the end of a longer text.
    for (size_t start = constants.find(prefix); start != std::string::npos;
         start = constants.find(prefix, start + 1)) {
      const size_t length = std::strspn(&constants[start], "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
      if (constants[start + length] == '\0' && length > std::strlen(prefix)) {
        names.insert(constants.substr(start, length));
      }
    }
  }
  return names;
}

VettedSettings VetNcclSettingsHere(const RequestedVariables& variables,
                                   const std::string& library_path, NcclContext context) {
  context.names_in_library = ReadNamesInLibrary(library_path);
  // A mock or a wrapper mentions a few names, and is no witness to the rest.
  if (!context.names_in_library.contains(kReadByEveryNccl)) context.names_in_library.clear();
  context.finds_plugin = [&](const std::string& file) { return LoaderFinds(file, library_path); };
  return VetNcclSettings(
      variables, ReadNcclConfFiles(variables, context.rules(), context.gpu.vendor), context);
}

}  // namespace commreplay
