#include "replay/os/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<SharedLibrary> SharedLibrary::Open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return RunError("{}", dlerror());
  return SharedLibrary(handle);
}

std::string SharedLibrary::RealPath() const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, &map) != 0) return "";
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(map->l_name, error);
  return error ? map->l_name : real.string();
}

void* SharedLibrary::FindAddress(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace commreplay
