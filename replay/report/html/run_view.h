#ifndef COMMREPLAY_REPLAY_REPORT_HTML_RUN_VIEW_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_RUN_VIEW_H_

#include <vector>

#include "absl/status/statusor.h"
#include "replay/report/html/stored_run.h"

// What the page shows of a document of replay or predict. Each part has a bounded size, whatever
// the numbers of ranks and calls, and says what it merged or left out.

namespace commreplay {

absl::StatusOr<Json> RunView(const Json& document, const UnparsedLists& lists);

// The calls and the classes that differ most.
Json CallsView(const StoredRun& run);
Json ClassesView(const StoredRun& run);
// Calls that have both times, thinned where they crowd.
Json ScatterView(const StoredRun& run);
Json BandwidthView(const StoredRun& run);

// How long each rank waited for each other one. Null without times.
Json WaitsView(const StoredRun& run, Side side);
Json AllToAllView(const Json& matrices, const StoredRun& run);

// If not all ranks fit, those of `wanted` are among the ones that are drawn.
Json TimelineView(const StoredRun& run, const std::vector<GlobalRank>& wanted);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_RUN_VIEW_H_
