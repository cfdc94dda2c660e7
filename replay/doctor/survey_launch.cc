#include "replay/doctor/survey_launch.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "replay/backends/backend.h"
#include "replay/engine/recorded_variables.h"
#include "replay/launch/launcher/hand_off.h"
#include "replay/launch/launcher/launch_command.h"
#include "replay/launch/launcher/launch_outcome.h"
#include "replay/launch/launcher_environment.h"
#include "replay/os/signal_catcher.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Launchers and drivers are slow to start, however short the timeout.
constexpr Nanos kStartAllowance = 10s;
constexpr char kSurveyExtension[] = ".survey";

std::vector<Survey> ReadSurveys(const HandOff& hand_off) {
  std::vector<Survey> by_rank;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(hand_off.folder, error)) {
    if (file.path().extension() != kSurveyExtension) continue;
    absl::StatusOr<Survey> survey = DecodeSurvey(ReadPublishedFile(file.path()).value_or(""));
    if (!survey.ok()) continue;
    const int32_t rank = survey->rank.value();
    by_rank.resize(std::max<size_t>({by_rank.size(), static_cast<size_t>(rank) + 1,
                                     static_cast<size_t>(survey->world_size.value_or(1))}));
    by_rank[rank] = *std::move(survey);
  }
  return by_rank;
}

absl::StatusOr<std::vector<Survey>> Launch(const RunOptions& run, const LaunchOptions& launch,
                                           std::optional<int> world_size,
                                           const SignalCatcher& signals) {
  ProcessCommand command{.environment = ReadEnvironment()};
  if (!launch.launcher.empty()) {
    CR_ASSIGN_OR_RETURN(command, LauncherCommand(launch.launcher, world_size, ReadEnvironment()));
  }
  CR_ASSIGN_OR_RETURN(const HandOff hand_off, CreateHandOff(launch.scratch_directory));
  const absl::Cleanup remove_hand_off = [&] { hand_off.Remove(); };
  CR_RETURN_IF_ERROR(PublishFile(hand_off.Settings(),
                                 Encode(JobSettings{.run = run, .variables = launch.variables})));
  command.words.insert(command.words.end(), launch.worker_command.begin(),
                       launch.worker_command.end());
  command.words.push_back(hand_off.folder.string());
  CR_ASSIGN_OR_RETURN(const auto child, ChildProcess::Start(command, hand_off.LauncherLog()));
  const Clock::time_point deadline = Clock::now() + run.timeout + kStartAllowance;
  while (!child->HasEnded() && signals.caught() == 0 && Clock::now() < deadline)
    signals.Wait(500ms);
  const bool ended = child->HasEnded();
  child->End();
  std::vector<Survey> surveys = ReadSurveys(hand_off);
  if (!surveys.empty()) return surveys;
  return RunError("no rank reported back, and {} {}{}", Printable(command.words.front()),
                  ended ? child->DescribeEnd() : "did not end within --timeout",
                  QuoteLog(ReadPublishedFile(hand_off.LauncherLog()).value_or("")));
}

}  // namespace

absl::StatusOr<std::vector<Survey>> LaunchSurveys(const RunOptions& run,
                                                  const LaunchOptions& launch,
                                                  std::optional<int> world_size) {
  CR_RETURN_IF_ERROR(CheckVariables(launch.variables));
  absl::StatusOr<std::vector<Survey>> surveys;
  DeferInterruptions(
      [&](const SignalCatcher& signals) { surveys = Launch(run, launch, world_size, signals); });
  return surveys;
}

absl::Status SurveyMain(const std::string& hand_off_folder) {
  const HandOff hand_off{hand_off_folder};
  CR_ASSIGN_OR_RETURN(const JobSettings job, ReadJobSettings(hand_off));
  CR_RETURN_IF_ERROR(ApplyVariables(job.variables));
  absl::Status saved;
  SurveyThisRank(job, [&](const Survey& survey) {
    saved = PublishFile(hand_off.folder / fmt::format("{}{}", survey.rank, kSurveyExtension),
                        Encode(survey));
  });
  return saved;
}

}  // namespace commreplay
