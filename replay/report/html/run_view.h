#ifndef COMMREPLAY_REPLAY_REPORT_HTML_RUN_VIEW_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_RUN_VIEW_H_

#include <string>
#include <vector>

#include "replay/analysis/timeline.h"
#include "replay/report/html/page.h"

namespace commreplay {

// The parts that the pages of replay and predict share. Each has a bounded size, whatever the
// numbers of ranks and calls, and says what it merged or left out. To all of them a prediction is
// "replayed" too.

// Of a group or a stream.
inline constexpr size_t kLongestName = 60;

struct ShownRun {
  explicit ShownRun(const Result& shown);

  const Result& result;
  RunTimeline timeline;
  // As the tables of the terminal name them.
  std::vector<std::string> group_labels;
};

template <typename Convert>
Json ForBothSides(Convert convert) {
  return {{"recorded", convert(RunSide::kRecorded)}, {"replayed", convert(RunSide::kReplayed)}};
}

// The calls and the classes that differ most.
Json CallsView(const ShownRun& run);
Json ClassesView(const ShownRun& run);
// Calls that have both times, thinned where they lie close.
Json ScatterView(const ShownRun& run);
Json BandwidthView(const ShownRun& run);

// If not all ranks fit, those of `wanted` are among the ones that are drawn.
Json TimelineView(const ShownRun& run, const std::vector<GlobalRank>& wanted);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_RUN_VIEW_H_
