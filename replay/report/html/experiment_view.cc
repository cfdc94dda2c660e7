#include "replay/report/html/experiment_view.h"

namespace commreplay {

absl::StatusOr<Json> ExperimentView(const Json& document) { return document; }

}  // namespace commreplay
