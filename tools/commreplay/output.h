#ifndef COMMREPLAY_TOOLS_COMMREPLAY_OUTPUT_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_OUTPUT_H_

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace commreplay {

// Writes to standard output. A full disk is an error, but a reader that has had enough, such as
// head, is none.
absl::Status Print(std::string_view text);
// True on a terminal, unless NO_COLOR is set or the terminal is dumb.
bool WantsColour(int descriptor);

// Readers see the old file or the whole new one, even after a crash.
absl::Status WriteFileAtomically(const std::filesystem::path& path, std::string_view contents);

// Makes `requested`, or if that is empty the next free commreplay-out/run-N. A folder that holds
// `result_name` already is refused unless `overwrite`.
absl::StatusOr<std::filesystem::path> MakeOutputFolder(const std::string& requested,
                                                       std::string_view result_name,
                                                       bool overwrite);

// `requested`, or `default_name` inside it if it is a folder, ends in a slash or is empty. Makes
// the folders above the file. A file that exists is refused unless `overwrite`.
absl::StatusOr<std::filesystem::path> ChooseOutputFile(const std::string& requested,
                                                       std::string_view default_name,
                                                       bool overwrite);

// Reports on standard error how many files have been read, once that has taken a while.
std::function<void(int done, int total)> ReadingProgress();

// The words as a shell would need them typed.
std::string ShellWords(const std::vector<std::string>& words);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_OUTPUT_H_
