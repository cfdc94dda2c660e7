#ifndef COMMREPLAY_REPLAY_ANALYSIS_OPTION_WORDS_H_
#define COMMREPLAY_REPLAY_ANALYSIS_OPTION_WORDS_H_

#include <initializer_list>
#include <string_view>

#include "replay/backends/gpu_options.h"

// The words with which results record run options.

namespace commreplay {

// `words` follow the order of the enumeration.
template <typename Enum>
std::string_view WordFor(Enum value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<size_t>(value)];
}

inline std::string_view Name(Registration value) {
  return WordFor(value, {"none", "local", "window"});
}
inline std::string_view Name(StreamPriority value) { return WordFor(value, {"normal", "high"}); }
inline std::string_view Name(GapWork value) { return WordFor(value, {"delay", "load"}); }
inline std::string_view Name(CallTiming value) {
  return WordFor(value, {"auto", "cupti", "events", "off"});
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_OPTION_WORDS_H_
