#ifndef COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_BUG_REPORT_FILES_H_
#define COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_BUG_REPORT_FILES_H_

#include <map>
#include <string>
#include <string_view>

#include "replay/result/experiment/slowdown.h"

namespace commreplay {

inline constexpr std::string_view kIssueName = "issue.md";
inline constexpr std::string_view kProgramName = "reproducer.c";

// The contents of a bug report's folder, by the names of its files.
std::map<std::string, std::string> BugReportFiles(const Slowdown& slowdown);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_TEXT_EXPERIMENT_BUG_REPORT_FILES_H_
