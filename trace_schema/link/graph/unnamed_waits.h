#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_UNNAMED_WAITS_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_UNNAMED_WAITS_H_

#include <cstdint>

#include "trace_schema/model/note.h"

namespace commreplay {

// How much of the order between streams a trace leaves open.
struct UnnamedWaits {
  // Waits for an event whose stream the trace does not name, and those that no stall confirms.
  int64_t count = 0;
  int64_t unconfirmed = 0;
  // Calls that are first waited for by such a guess, and their kernels' share of the recording.
  int64_t calls_in_doubt = 0;
  double share_in_doubt = 0;
};

// Of two ranks' counts, those that leave more open.
UnnamedWaits MoreOpen(const UnnamedWaits& a, const UnnamedWaits& b);

// A warning if the guesses decide where calls are exposed that are long enough to matter.
void NoteUnnamedWaits(const UnnamedWaits& waits, bool captured, Notes& notes);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_GRAPH_UNNAMED_WAITS_H_
