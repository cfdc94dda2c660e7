#ifndef COMMREPLAY_TOOLS_COMMREPLAY_COLOUR_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_COLOUR_H_

#include <string>
#include <string_view>

namespace commreplay {

// True on a terminal, unless NO_COLOR is set or the terminal is dumb.
bool WantsColour(int descriptor);

std::string InRed(std::string_view text);

// Makes a report's headings bold, and colours the words that give its outcome.
std::string Coloured(std::string_view report);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_COLOUR_H_
