#include "trace_schema/link/graph/unnamed_waits.h"

#include <tuple>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {

UnnamedWaits MoreOpen(const UnnamedWaits& a, const UnnamedWaits& b) {
  const auto openness = [](const UnnamedWaits& waits) {
    return std::tie(waits.calls_in_doubt, waits.time_in_doubt, waits.unconfirmed, waits.count);
  };
  return openness(a) < openness(b) ? b : a;
}

void NoteUnnamedWaits(const UnnamedWaits& waits, Notes& notes) {
  if (waits.calls_in_doubt > 0) {
    AddNote(
        notes, NoteCode::kStreamWaitsUnknown,
        fmt::format("The profile does not show where the GPU waits for {} ({:.1f} ms of "
                    "kernels on one rank). That is inferred from the order of launches, so "
                    "a step on a slower network may be off. Record with commreplay_capture, "
                    "which marks the waits.",
                    Counted(waits.calls_in_doubt, "call"), ToMicros(waits.time_in_doubt) / 1000));
  } else if (waits.count > 0) {
    AddNote(notes, NoteCode::kStreamWaitsInferred,
            fmt::format("The profile does not name the event of {} on one rank. A stall shows it "
                        "for {}, and the order of launches suggests it for {}.",
                        Counted(waits.count, "wait"), waits.count - waits.unconfirmed,
                        waits.unconfirmed));
  }
}

}  // namespace commreplay
