#ifndef COMMREPLAY_REPLAY_DOCTOR_SURVEY_LAUNCH_H_
#define COMMREPLAY_REPLAY_DOCTOR_SURVEY_LAUNCH_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/doctor/survey.h"
#include "replay/launch/launch.h"

namespace commreplay {

// Surveys every rank that `launch.launcher` starts; without one, this host, in one child process.
// The worker command calls SurveyMain. A launcher decides the number of ranks unless `world_size`
// does. At least one of the surveys was heard.
absl::StatusOr<std::vector<Survey>> LaunchSurveys(const RunOptions& run,
                                                  const LaunchOptions& launch,
                                                  std::optional<int> world_size);

// The whole life of a process that LaunchSurveys started.
absl::Status SurveyMain(const std::string& hand_off_folder);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_SURVEY_LAUNCH_H_
