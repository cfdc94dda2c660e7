#ifndef COMMREPLAY_REPLAY_RESULT_COMMAND_LINE_H_
#define COMMREPLAY_REPLAY_RESULT_COMMAND_LINE_H_

#include <string>
#include <vector>

namespace commreplay {

// `word`, up to the value of the first NAME=VALUE or "--name value" in it whose name suggests a
// secret. Where that value ends cannot be told, so all the rest is hidden.
std::string WithoutSecrets(std::string word);

// The words that this process was started with, without secrets. Empty if they cannot be read.
std::vector<std::string> OwnCommandLine();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_COMMAND_LINE_H_
