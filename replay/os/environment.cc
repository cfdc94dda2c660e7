#include "replay/os/environment.h"

#include <sys/auxv.h>
#include <unistd.h>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "replay/os/child_process.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

Variables ReadEnvironment() {
  Variables environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

std::string TextIn(const Variables& environment, const char* name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::optional<int> NumberIn(const Variables& environment, const char* name) {
  int number = 0;
  if (!absl::SimpleAtoi(TextIn(environment, name), &number)) return std::nullopt;
  return number;
}

std::vector<std::filesystem::path> FoldersIn(const Variables& environment, const char* name) {
  const std::vector<std::string> entries =
      absl::StrSplit(TextIn(environment, name), ':', absl::SkipEmpty());
  return {entries.begin(), entries.end()};
}

std::optional<std::filesystem::path> FindProgram(const Variables& environment, const char* name) {
  for (const std::filesystem::path& folder : FoldersIn(environment, "PATH")) {
    if (access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return std::nullopt;
}

absl::Status CheckVariables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    if (name.empty() || name.find('=') != std::string::npos ||
        (name + value).find('\0') != std::string::npos) {
      return InputError("cannot set the variable \"{}\"; write NAME=VALUE", Printable(name));
    }
  }
  return absl::OkStatus();
}

absl::Status ApplyVariables(const Variables& variables) {
  CR_RETURN_IF_ERROR(CheckVariables(variables));
  bool loader_affected = false;
  for (const auto& [name, value] : variables) {
    const char* inherited = std::getenv(name.c_str());
    if (inherited != nullptr && inherited == value) continue;
    setenv(name.c_str(), value.c_str(), /*overwrite=*/1);
    loader_affected |=
        name.starts_with("LD_") || name.starts_with("MALLOC_") || name == "GLIBC_TUNABLES";
  }
  // For a privileged program the loader drops these variables, and it would restart for ever.
  return loader_affected && getauxval(AT_SECURE) == 0 ? RestartProgram() : absl::OkStatus();
}

}  // namespace commreplay
