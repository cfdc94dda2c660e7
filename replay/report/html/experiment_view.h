#ifndef COMMREPLAY_REPLAY_REPORT_HTML_EXPERIMENT_VIEW_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_EXPERIMENT_VIEW_H_

#include "absl/status/statusor.h"
#include "replay/report/json_parts.h"

namespace commreplay {

// What the page shows of a document of regress, compare, tune or bench. The JSON library throws if
// the document is damaged.
absl::StatusOr<Json> ExperimentView(const Json& document);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_EXPERIMENT_VIEW_H_
