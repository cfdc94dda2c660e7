#ifndef COMMREPLAY_REPLAY_OS_LOGGING_H_
#define COMMREPLAY_REPLAY_OS_LOGGING_H_

#include <cstdint>
#include <string_view>

// What the process says on standard error while it works. Errors are said at every level.

namespace commreplay {

enum class Verbosity : uint8_t { kQuiet, kNormal, kVerbose };

void SetVerbosity(Verbosity level);
Verbosity CurrentVerbosity();

// A line of progress or advice, unless quiet.
void Tell(std::string_view line);
// A line with the time since the process started, if verbose.
void TellDetail(std::string_view line);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_LOGGING_H_
