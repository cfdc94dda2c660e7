#ifndef COMMREPLAY_REPLAY_RESULT_COMMAND_LINE_H_
#define COMMREPLAY_REPLAY_RESULT_COMMAND_LINE_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "replay/backends/settings/secrets.h"

namespace commreplay {

// What may be stored or printed of the value of any of our flags.
std::string WithoutSecrets(std::string_view flag, const std::string& value);

// The same for a whole command line of ours.
std::vector<std::string> WithoutSecrets(std::span<const std::string> words);

// For messages that may quote such a command line, even one that is mistyped.
void AddSecretsOfCommand(std::span<const std::string> words, Redactor& redactor);

// The words that this process was started with, without secrets. Empty if they cannot be read.
std::vector<std::string> OwnCommandLine();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_COMMAND_LINE_H_
