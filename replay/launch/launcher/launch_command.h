#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_COMMAND_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_COMMAND_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/os/child_process.h"

namespace commreplay {

// The first of that name in PATH.
std::optional<std::filesystem::path> FindProgram(const Variables& environment, const char* name);

std::optional<std::filesystem::path> MpirunInstalledWith(const std::filesystem::path& library);

// Whether a --launcher runs an mpirun of its own choice, and not {mpirun}.
bool NamesOneMpirun(std::string_view launcher);

// The mpirun that was installed with the loaded MPI library, or else plain "mpirun".
std::string MatchingMpirun();

// Splits at white space. Quotes and backslashes work as in a shell, and nothing is expanded.
absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view text);

// The command that starts `ranks` copies of the program that is appended to it. `launcher` is
// LaunchOptions::launcher, and `environment` the one to inherit. Without `ranks`, the launcher
// decides. `mpirun` stands in for MatchingMpirun.
absl::StatusOr<ProcessCommand> LauncherCommand(std::string_view launcher, std::optional<int> ranks,
                                               Variables environment, std::string mpirun = "");

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_LAUNCH_COMMAND_H_
