#ifndef COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_FILES_H_
#define COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/analysis/comparison/stored_launch.h"

namespace commreplay {

// The launches in a result's file, or in depth in a folder; at least one. Other documents of ours
// in a folder are skipped with a note, but a damaged result is an error.
absl::StatusOr<std::vector<StoredLaunch>> ReadLaunches(const std::string& path, Notes& notes);

// Whether the command of this name writes a result.json.
bool StoresResult(std::string_view command);

// The text of one file that such a command wrote: sound JSON, of a format that this build knows.
absl::StatusOr<std::string> ReadStoredDocument(const std::string& path);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_ANALYSIS_COMPARISON_STORED_FILES_H_
