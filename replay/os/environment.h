#ifndef COMMREPLAY_REPLAY_OS_ENVIRONMENT_H_
#define COMMREPLAY_REPLAY_OS_ENVIRONMENT_H_

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace commreplay {

// Environment variables, by name.
using Variables = std::map<std::string, std::string>;

// The whole environment of this process. Never for a result.
Variables ReadEnvironment();

// Empty if the variable is unset.
std::string TextIn(const Variables& environment, const char* name);

// Nothing unless the variable is set to a whole number.
std::optional<int> NumberIn(const Variables& environment, const char* name);

// The entries of a variable such as PATH.
std::vector<std::filesystem::path> FoldersIn(const Variables& environment, const char* name);

// The first of that name in PATH.
std::optional<std::filesystem::path> FindProgram(const Variables& environment, const char* name);

// Refuses names that no environment can hold.
absl::Status CheckVariables(const Variables& variables);

// Sets them in this process. If that changes one that only the loader reads, such as
// LD_LIBRARY_PATH, the program starts again with the same arguments.
absl::Status ApplyVariables(const Variables& variables);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_ENVIRONMENT_H_
