#include "replay/experiment/launch.h"

#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "replay/backends/backend.h"
#include "replay/engine/backend_choice.h"
#include "replay/engine/recorded_variables.h"
#include "replay/engine/signal_catcher.h"
#include "replay/experiment/child_process.h"
#include "replay/experiment/hand_off.h"
#include "replay/experiment/launch_command.h"
#include "replay/experiment/launch_outcome.h"
#include "replay/experiment/launcher_environment.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Nanos kPollPeriod = 500ms;
// Beyond the timeout, so that the ranks' own watchdogs, which can say more, come first.
constexpr Nanos kBackstopMargin = 15s;
// Not every launcher ends a job when one of its ranks fails.
constexpr Nanos kTimeToWindUp = 4s;
// A look this late means that this process was suspended, and perhaps the ranks with it.
constexpr Nanos kSuspension = 3s;

// The ranks' watchdogs end a stuck job. This covers a launcher that hangs, and ranks that are all
// frozen: it returns false when the hand-off folder has shown no sign of life for too long.
bool AwaitLauncher(ChildProcess& launcher, const HandOff& hand_off, Nanos patience,
                   const SignalCatcher& signals) {
  std::string last_heartbeat;
  Clock::time_point last_look = Clock::now();
  Clock::time_point last_sign = last_look;
  Clock::time_point last_untroubled = last_look;
  while (!launcher.HasEnded() && signals.caught() == 0) {
    const std::string heartbeat = ReadPublishedFile(hand_off.Heartbeat()).value_or("");
    const Clock::time_point now = Clock::now();
    if (heartbeat != last_heartbeat || now - last_look > kSuspension) last_sign = now;
    if (now - last_sign > patience) return false;
    if (std::error_code ignored; !fs::exists(hand_off.Trouble(), ignored)) last_untroubled = now;
    if (now - last_untroubled > kTimeToWindUp) break;
    last_heartbeat = heartbeat;
    last_look = now;
    signals.Wait(kPollPeriod);
  }
  return true;
}

absl::StatusOr<std::vector<RankTimings>> Launch(const std::vector<RankPlan>& plans,
                                                const RunOptions& run, const LaunchOptions& launch,
                                                const SignalCatcher& signals) {
  const auto ranks = static_cast<int32_t>(plans.size());
  CR_ASSIGN_OR_RETURN(Command command, LauncherCommand(launch.launcher, ranks, ReadEnvironment()));
  CR_ASSIGN_OR_RETURN(const HandOff hand_off, CreateHandOff(launch.scratch_directory));
  const absl::Cleanup remove_hand_off = [&] { hand_off.Remove(); };
  CR_RETURN_IF_ERROR(
      PublishFile(hand_off.Settings(), Encode(JobSettings{ranks, run, launch.variables})));
  for (int32_t rank = 0; rank < ranks; ++rank) {
    CR_RETURN_IF_ERROR(PublishFile(hand_off.Plan(GlobalRank(rank)), Encode(plans[rank])));
  }
  command.words.insert(command.words.end(), launch.worker_command.begin(),
                       launch.worker_command.end());
  command.words.push_back(hand_off.folder.string());

  const auto started = ChildProcess::Start(command, hand_off.LauncherLog());
  if (!started.ok()) {
    return absl::Status(started.status().code(),
                        Message(started.status()) + "; install Open MPI, or correct --launcher");
  }
  ChildProcess& launcher = **started;
  const Nanos patience = run.timeout + kBackstopMargin;
  const bool responsive = AwaitLauncher(launcher, hand_off, patience, signals);
  launcher.End();
  if (signals.caught() != 0) return RunError("interrupted");

  LaunchRemains remains{
      .launcher_end = fmt::format(
          "{} {}", Printable(fs::path(command.words.front()).filename().string()),
          responsive ? launcher.DescribeEnd()
                     : fmt::format("was ended after {} s without a sign of life (--timeout)",
                                   patience / 1s)),
      .launcher_log = ReadPublishedFile(hand_off.LauncherLog()).value_or("")};
  for (int32_t rank = 0; rank < ranks; ++rank) {
    absl::StatusOr<RankReport> report = ReadMessage<RankReport>(hand_off.Report(GlobalRank(rank)));
    remains.reports.push_back(report.ok() ? std::optional(*std::move(report)) : std::nullopt);
    const auto introduction = ReadMessage<Introduction>(hand_off.Introduction(GlobalRank(rank)));
    remains.networks.push_back(introduction.ok() ? introduction->network : HostNetwork{});
  }
  const std::string log = remains.launcher_log;
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> timings,
                      LaunchOutcome(std::move(remains), run.timeout));
  // After a good run it holds only warnings, such as of a setting that MPI ignored.
  std::fputs(log.c_str(), stderr);
  return timings;
}

}  // namespace

absl::StatusOr<std::vector<RankTimings>> LaunchAndRun(const std::vector<RankPlan>& plans,
                                                      const RunOptions& run,
                                                      const LaunchOptions& launch) {
  if (plans.empty()) return InputError("there is no rank to replay");
  CR_RETURN_IF_ERROR(CheckRunOptions(run));
  CR_RETURN_IF_ERROR(CheckVariables(launch.variables));
  absl::StatusOr<std::vector<RankTimings>> timings;
  DeferInterruptions(
      [&](const SignalCatcher& signals) { timings = Launch(plans, run, launch, signals); });
  return timings;
}

}  // namespace commreplay
