#include "trace_schema/link/graph/unnamed_waits.h"

#include <tuple>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/text.h"

namespace commreplay {

UnnamedWaits MoreOpen(const UnnamedWaits& a, const UnnamedWaits& b) {
  const auto openness = [](const UnnamedWaits& waits) {
    return std::tie(waits.share_in_doubt, waits.unconfirmed, waits.count);
  };
  return openness(a) < openness(b) ? b : a;
}

void NoteUnnamedWaits(const UnnamedWaits& waits, bool captured, Notes& notes) {
  constexpr double kShareThatMatters = 0.01;
  if (waits.share_in_doubt >= kShareThatMatters) {
    AddNote(notes, NoteCode::kStreamWaitsUnknown,
            fmt::format(
                "The profile does not show where the GPU waits for {}, which run for "
                "{:.0f}% of a rank's recording. That is inferred from the order of launches, "
                "so a step on a slower network may be off.{}",
                Counted(waits.calls_in_doubt, "call"), 100 * waits.share_in_doubt,
                captured ? ""
                         : " For waits between streams in Python, commreplay_capture records it."));
  } else if (waits.count > 0) {
    AddNote(notes, NoteCode::kStreamWaitsInferred,
            fmt::format("The profile does not name the event of {} on one rank. A stall shows it "
                        "for {}, and the order of launches suggests it for {}.",
                        Counted(waits.count, "wait"), waits.count - waits.unconfirmed,
                        waits.unconfirmed));
  }
}

}  // namespace commreplay
