#ifndef COMMREPLAY_TOOLS_COMMREPLAY_BUG_REPORT_FOLDER_H_
#define COMMREPLAY_TOOLS_COMMREPLAY_BUG_REPORT_FOLDER_H_

#include <filesystem>

#include "absl/status/status.h"
#include "replay/experiment/regress/regress.h"
#include "tools/commreplay/flags/experiment_flags.h"

namespace commreplay {

// Renames the bug reports that earlier runs wrote in `folder`, so that none passes for this run's.
// They are not removed, since the user may have added to them.
absl::Status SetAsideBugReports(const std::filesystem::path& folder);

// If a candidate is slower, writes the bug report beside the result, and says so in `regression`.
// A failure is only a note there, since it must not cost the user the verdict.
void AddBugReport(const ExperimentFlags& experiment, const RegressDesign& design,
                  Regression& regression);

}  // namespace commreplay

#endif  // COMMREPLAY_TOOLS_COMMREPLAY_BUG_REPORT_FOLDER_H_
