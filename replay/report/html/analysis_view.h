#ifndef COMMREPLAY_REPLAY_REPORT_HTML_ANALYSIS_VIEW_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_ANALYSIS_VIEW_H_

#include "replay/report/html/page.h"

namespace commreplay {

// For the sections of analysis.js. Each has the keys of the document, and a bounded size.

// Of an origin or a dimension.
inline constexpr size_t kLongestOrigin = 420;

Json BreakdownView(const StepBreakdown& breakdown);
// `group` is the word for one.
Json LikeGroupsView(const LikeGroups& like, std::string_view group = "group");
// Null if it is absent.
Json AnalysisView(const std::optional<RunAnalysis>& analysis);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_ANALYSIS_VIEW_H_
