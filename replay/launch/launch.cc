#include "replay/launch/launch.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "fmt/ranges.h"
#include "replay/backends/backend.h"
#include "replay/backends/registry/registry.h"
#include "replay/engine/recorded_variables.h"
#include "replay/engine/run_options.h"
#include "replay/launch/iteration_log.h"
#include "replay/launch/launcher/hand_off.h"
#include "replay/launch/launcher/launch_command.h"
#include "replay/launch/launcher/launch_outcome.h"
#include "replay/launch/launcher/launch_setup.h"
#include "replay/launch/launcher_environment.h"
#include "replay/launch/network/network_advice.h"
#include "replay/os/child_process.h"
#include "replay/os/failure.h"
#include "replay/os/logging.h"
#include "replay/os/signal_catcher.h"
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
// For a rank to report a signal that came to it and to this process together.
constexpr Nanos kTimeToHearOfSignal = 300ms;
// A look this late means that this process was suspended, and perhaps the ranks with it.
constexpr Nanos kSuspension = 3s;

enum class Wait : uint8_t { kOver, kNoSignOfLife, kPastTimeLimit };

// The ranks' watchdogs end a stuck job. This covers a launcher that hangs, and ranks that are all
// frozen, so that the hand-off folder shows no sign of life.
Wait AwaitLauncher(ChildProcess& launcher, const HandOff& hand_off, Nanos patience,
                   std::optional<Nanos> time_limit, const SignalCatcher& signals) {
  std::string last_heartbeat;
  const Clock::time_point start = Clock::now();
  Clock::time_point last_look = start;
  Clock::time_point last_sign = last_look;
  Clock::time_point last_untroubled = last_look;
  while (!launcher.HasEnded() && signals.caught() == 0) {
    const std::string heartbeat = ReadPublishedFile(hand_off.Heartbeat()).value_or("");
    const Clock::time_point now = Clock::now();
    if (heartbeat != last_heartbeat || now - last_look > kSuspension) last_sign = now;
    if (now - last_sign > patience) return Wait::kNoSignOfLife;
    if (time_limit && now - start > *time_limit) return Wait::kPastTimeLimit;
    if (std::error_code ignored; !fs::exists(hand_off.Trouble(), ignored)) last_untroubled = now;
    if (now - last_untroubled > kTimeToWindUp) break;
    last_heartbeat = heartbeat;
    last_look = now;
    signals.Wait(kPollPeriod);
  }
  return Wait::kOver;
}

// A scheduler signals every process at once. A second signal would make mpirun quit without
// clearing up, so it gets the chance to wind up by itself.
void EndLauncher(ChildProcess& launcher, const HandOff& hand_off, const SignalCatcher& signals) {
  const Clock::time_point start = Clock::now();
  while (signals.caught() == SIGTERM && !launcher.HasEnded()) {
    std::error_code ignored;
    const bool ranks_know = fs::exists(hand_off.Trouble(), ignored);
    if (Clock::now() - start > (ranks_know ? kTimeToWindUp : kTimeToHearOfSignal)) break;
    signals.Wait(kTimeToHearOfSignal / 4);
  }
  launcher.End();
}

absl::Status PublishJob(const HandOff& hand_off, const std::vector<RankPlan>& plans,
                        const RunOptions& run, const Variables& variables) {
  const auto ranks = static_cast<int32_t>(plans.size());
  CR_RETURN_IF_ERROR(PublishFile(hand_off.Settings(), Encode(JobSettings{ranks, run, variables})));
  for (int32_t rank = 0; rank < ranks; ++rank) {
    CR_RETURN_IF_ERROR(PublishFile(hand_off.Plan(GlobalRank(rank)), Encode(plans[rank])));
  }
  return absl::OkStatus();
}

std::string AdviseOnNetwork(const HandOff& hand_off, int32_t ranks) {
  std::vector<HostNetwork> networks;
  for (int32_t rank = 0; rank < ranks; ++rank) {
    const auto introduction = ReadMessage<Introduction>(hand_off.Introduction(GlobalRank(rank)));
    networks.push_back(introduction.ok() ? introduction->network : HostNetwork{});
  }
  return commreplay::AdviseOnNetwork(networks);
}

// `cut_short` says why this process ended the launch, if it did.
LaunchEnd Collect(const HandOff& hand_off, int32_t ranks, const RunOptions& run,
                  LaunchRemains remains, const absl::Status& cut_short) {
  std::vector<RankTimings> finished = ReadPassLog(hand_off.Passes(), ranks);
  for (int32_t rank = 0; rank < ranks; ++rank) {
    absl::StatusOr<RankReport> report = ReadMessage<RankReport>(hand_off.Report(GlobalRank(rank)));
    remains.reports[GlobalRank(rank)] =
        report.ok() ? std::optional(*std::move(report)) : std::nullopt;
  }
  // A pass that finished shows that Open MPI chose a network that works.
  if (finished.empty()) remains.network_advice = AdviseOnNetwork(hand_off, ranks);
  absl::Status outcome = LaunchOutcome(remains, run.timeout);
  if (outcome.ok() && (finished.empty() || finished.front().passes.size() != run.iterations)) {
    outcome = RunError("the ranks finished, but {} lacks some of their times",
                       Printable(hand_off.Passes().string()));
  }
  if (outcome.ok()) return {std::move(finished)};
  return {cut_short.ok() ? outcome : cut_short, std::move(finished)};
}

absl::StatusOr<LaunchEnd> Launch(const LaunchSetup& setup, const std::vector<RankPlan>& plans,
                                 const RunOptions& run, const LaunchOptions& launch,
                                 const SignalCatcher& signals) {
  const auto ranks = static_cast<int32_t>(plans.size());
  Variables environment = setup.launcher_variables;
  environment.merge(ReadEnvironment());
  CR_ASSIGN_OR_RETURN(
      ProcessCommand command,
      LauncherCommand(launch.launcher, ranks, std::move(environment), setup.mpirun));
  CR_ASSIGN_OR_RETURN(const HandOff hand_off, CreateHandOff(launch.scratch_directory));
  const absl::Cleanup remove_hand_off = [&] { hand_off.Remove(); };
  CR_RETURN_IF_ERROR(PublishJob(hand_off, plans, run, launch.variables));
  TellDetail(fmt::format("launching {}", fmt::join(command.words, " ")));
  command.words.insert(command.words.end(), launch.worker_command.begin(),
                       launch.worker_command.end());
  command.words.push_back(hand_off.folder.string());
  command.output_log = setup.log;

  // In memory, so that it can still tell of a full disk.
  const int log_file = memfd_create("launcher-log", MFD_CLOEXEC);
  const absl::Cleanup close_log = [&] { close(log_file); };
  const fs::path log_path =
      log_file >= 0 ? fs::path(fmt::format("/proc/self/fd/{}", log_file)) : hand_off.LauncherLog();
  const auto started = ChildProcess::Start(command, log_path);
  if (!started.ok()) {
    return Reworded(started.status(),
                    Message(started.status()) + "; install Open MPI, or correct --launcher");
  }
  ChildProcess& launcher = **started;
  const Nanos patience = run.timeout + kBackstopMargin;
  const Wait wait = AwaitLauncher(launcher, hand_off, patience, setup.time_limit, signals);
  EndLauncher(launcher, hand_off, signals);

  const std::string log = ReadPublishedFile(log_path).value_or("");
  if (!setup.log.empty()) std::ofstream(setup.log, std::ios::app) << log;
  absl::Status cut_short;
  if (signals.caught() != 0) {
    cut_short = Interrupted(signals.caught());
  } else if (wait == Wait::kPastTimeLimit) {
    cut_short = RunError("it was ended after {:g} s (--trial-timeout)",
                         ToMicros(setup.time_limit.value_or(Nanos(0))) / 1e6);
  }
  const std::string launcher_end = fmt::format(
      "{} {}", Printable(fs::path(command.words.front()).filename().string()),
      wait == Wait::kOver
          ? launcher.DescribeEnd()
          : fmt::format("was ended after {} s without a sign of life (--timeout)", patience / 1s));
  LaunchEnd end =
      Collect(hand_off, ranks, run, {.launcher_end = launcher_end, .launcher_log = log}, cut_short);
  TellDetail("the ranks have ended");
  // After a good run it holds only warnings, such as of a setting that MPI ignored.
  if (end.timings.ok() && setup.log.empty() && CurrentVerbosity() != Verbosity::kQuiet)
    std::fputs(log.c_str(), stderr);
  return end;
}

}  // namespace

absl::StatusOr<std::vector<RankTimings>> LaunchAndRun(const std::vector<RankPlan>& plans,
                                                      const RunOptions& run,
                                                      const LaunchOptions& launch) {
  CR_ASSIGN_OR_RETURN(LaunchEnd end, LaunchWith({}, plans, run, launch));
  return std::move(end.timings);
}

absl::StatusOr<LaunchEnd> LaunchWith(const LaunchSetup& setup, const std::vector<RankPlan>& plans,
                                     const RunOptions& run, const LaunchOptions& launch) {
  if (plans.empty()) return InputError("there is no rank to replay");
  CR_RETURN_IF_ERROR(CheckRunOptions(run));
  CR_RETURN_IF_ERROR(CheckVariables(launch.variables));
  absl::StatusOr<LaunchEnd> end;
  DeferInterruptions(
      [&](const SignalCatcher& signals) { end = Launch(setup, plans, run, launch, signals); });
  return end;
}

}  // namespace commreplay
