#ifndef COMMREPLAY_REPLAY_OS_SHELL_WORDS_H_
#define COMMREPLAY_REPLAY_OS_SHELL_WORDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace commreplay {

// Splits at white space. Quotes and backslashes work as in a shell, and nothing is expanded.
absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_SHELL_WORDS_H_
