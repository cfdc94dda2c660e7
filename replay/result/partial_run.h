#ifndef COMMREPLAY_REPLAY_RESULT_PARTIAL_RUN_H_
#define COMMREPLAY_REPLAY_RESULT_PARTIAL_RUN_H_

#include <cstdint>
#include <optional>
#include <string>

#include "trace_schema/model/note.h"

namespace commreplay {

// Marks the result of a run that ended early.
struct Shortfall {
  // Timed iterations.
  int32_t finished = 0;
  int32_t requested = 0;
  std::string cause;

  // "3 of 10 iterations".
  std::string Count() const;
};

// Puts a note of the kind "partial" before all others.
void NoteShortfall(const std::optional<Shortfall>& shortfall, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_PARTIAL_RUN_H_
