#ifndef COMMREPLAY_TOOLS_COMMREPLAY_COLOUR_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_COLOUR_H_

#include "replay/report/text/layout.h"

namespace commreplay {

inline void PrintInColour(bool wanted) { UseColour(wanted); }
inline std::string InRed(std::string_view text) { return Painted(Style::kBad, text); }

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_COLOUR_H_
