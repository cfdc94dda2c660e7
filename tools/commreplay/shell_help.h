#ifndef COMMREPLAY_TOOLS_COMMREPLAY_SHELL_HELP_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_SHELL_HELP_H_

#include <string>

namespace commreplay {

// Both are made from the catalogue, so that they cannot fall behind the flags.
std::string ManPage();
std::string BashCompletion();

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_SHELL_HELP_H_
