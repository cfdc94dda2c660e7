#ifndef COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_HAND_OFF_H_
#define COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_HAND_OFF_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "replay/launch/messages.h"
#include "trace_schema/model/status.h"

namespace commreplay {

// The folder through which LaunchAndRun and its ranks talk.
struct HandOff {
  std::filesystem::path folder;

  std::filesystem::path Settings() const { return folder / "settings"; }
  std::filesystem::path Plan(GlobalRank rank) const {
    return folder / fmt::format("plan-{}", rank);
  }
  std::filesystem::path Report(GlobalRank rank) const {
    return folder / fmt::format("report-{}", rank);
  }
  std::filesystem::path Introduction(GlobalRank rank) const {
    return folder / fmt::format("introduction-{}", rank);
  }
  // See PassLog.
  std::filesystem::path Passes() const { return folder / "passes"; }
  // Rank 0 keeps changing it.
  std::filesystem::path Heartbeat() const { return folder / "heartbeat"; }
  // Exists once some rank has reported anything but success.
  std::filesystem::path Trouble() const { return folder / "trouble"; }
  std::filesystem::path LauncherLog() const { return folder / "launcher-log"; }

  // See ProbeLibraries.
  std::filesystem::path ProbeAnswer() const { return folder / "probe"; }

  void Remove() const;
};

// Makes a new folder inside `scratch_directory`.
absl::StatusOr<HandOff> CreateHandOff(const std::filesystem::path& scratch_directory);
absl::StatusOr<JobSettings> ReadJobSettings(const HandOff& hand_off);

// A reader sees all of `bytes` or no file.
absl::Status PublishFile(const std::filesystem::path& path, std::string_view bytes);
absl::StatusOr<std::string> ReadPublishedFile(const std::filesystem::path& path);

template <typename Value>
absl::StatusOr<Value> ReadMessage(const std::filesystem::path& path) {
  CR_ASSIGN_OR_RETURN(const std::string bytes, ReadPublishedFile(path));
  return Decode<Value>(bytes);
}

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_LAUNCH_LAUNCHER_HAND_OFF_H_
