#ifndef COMMREPLAY_REPLAY_BACKENDS_SETTINGS_LAUNCHER_ARGUMENTS_H_
#define COMMREPLAY_REPLAY_BACKENDS_SETTINGS_LAUNCHER_ARGUMENTS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/backends/settings/secrets.h"
#include "replay/os/environment.h"

namespace commreplay {

// What a launcher's command sets, and what may be stored or printed of it.
struct LauncherArguments {
  // From -x A=B, --export=ALL,A=B, env A=B, --mca a b and the like.
  Variables variables;
  // The command with its programs, the names of its flags, and the values of the flags that place
  // ranks. Variables are treated as everywhere else. Any other word may be a password.
  std::string shown;
  // The words and values that were left out, other than those of variables.
  std::vector<std::string> hidden;

  void AddTo(Redactor& redactor) const;
};

LauncherArguments ReadLauncherArguments(std::span<const std::string> words);

// As --launcher takes it. `shown` is the text itself if that holds nothing to hide.
LauncherArguments ReadLauncherArguments(const std::string& launcher);

// Letters, digits and underscores, and at least one.
bool IsVariableName(std::string_view name);

// The NAME of a NAME=VALUE, or else nothing.
std::string AssignedName(std::string_view word);

// A NAME=VALUE as it stands in a command, which needs no fingerprint.
std::string ShownAssignment(const std::string& name, const std::string& value);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_SETTINGS_LAUNCHER_ARGUMENTS_H_
