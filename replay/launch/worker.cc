#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "replay/launch/iteration_log.h"
#include "replay/launch/launch.h"
#include "replay/launch/launcher/hand_off.h"
#include "replay/launch/launcher/library_probe.h"
#include "replay/launch/rank_process.h"
#include "replay/os/failure.h"

namespace commreplay {
namespace {

using Outcome = RankReport::Outcome;

int PrintError(const absl::Status& error, int stream = STDERR_FILENO) {
  WriteAll(stream, ErrorLines(error));
  return ExitStatusFor(error);
}

// Leaves the rank's report. Only its first word counts: trouble in leaving MPI spoils no timings.
class Reporter final : public Watchdog::Listener {
 public:
  explicit Reporter(const HandOff& hand_off) : hand_off_(hand_off) {}

  void OnStuck(const std::string& position) override {
    Report(NewReport(Outcome::kStuck, position));
  }

  void OnTerminated(int /*signal*/, const std::string& position,
                    Nanos /*without_progress*/) override {
    Report(NewReport(Outcome::kTerminated, position));
  }

  void OnAbandoned(const absl::Status& error) override { Report(ReportOf(error)); }

  void OnAlive() override {
    if (RankProcess::OwnRank() != GlobalRank(0)) return;
    PublishFile(hand_off_.Heartbeat(), std::to_string(++heartbeats_)).IgnoreError();
  }

  void Report(const RankReport& report) {
    std::call_once(reported_, [&] {
      const absl::Status status =
          PublishFile(hand_off_.Report(RankProcess::OwnRank()), Encode(report));
      // As on a full disk. The launcher's log is in memory.
      if (!status.ok() && report.outcome != Outcome::kTerminated) {
        const bool has_error =
            report.outcome == Outcome::kFailed || report.outcome == Outcome::kBadInput;
        exit_status_ = PrintError(has_error ? RunError("{}", report.text) : status, launcher_log_);
      }
      if (report.outcome != Outcome::kFinished) PublishFile(hand_off_.Trouble(), "").IgnoreError();
    });
  }

  // 0 once a report is left, even of an error: a launcher is slow and loud about any other status.
  int exit_status() const { return exit_status_; }

 private:
  const HandOff& hand_off_;
  const int launcher_log_ = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  std::once_flag reported_;
  int exit_status_ = 0;
  int64_t heartbeats_ = 0;
};

absl::Status Work(RankProcess& process, const HandOff& hand_off, int world_size) {
  CR_RETURN_IF_ERROR(process.Start([&] {
    PublishFile(hand_off.Introduction(RankProcess::OwnRank()),
                Encode(Introduction{.network = RankProcess::OwnNetwork()}))
        .IgnoreError();
  }));
  // From here the launcher's standard error is its own, and what the rank prints reaches the user.
  dup2(STDOUT_FILENO, STDERR_FILENO);
  CR_RETURN_IF_ERROR(CheckRankCount(process.world().world_size(), world_size));
  process.watchdog().Enter("reading its plan");
  PassLog log(hand_off.Passes());
  CR_RETURN_IF_ERROR(process.Run(ReadMessage<RankPlan>(hand_off.Plan(process.world().rank())),
                                 [&](std::string_view instalment) { return log.Add(instalment); }));
  return log.Close();
}

}  // namespace

int WorkerMain(const std::string& hand_off_folder) {
  // A rank must not spin on after its launcher was killed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const HandOff hand_off{hand_off_folder};
  const absl::StatusOr<JobSettings> settings = ReadJobSettings(hand_off);
  if (!settings.ok()) return PrintError(settings.status());
  if (const absl::Status status = ApplyVariables(settings->variables); !status.ok()) {
    return PrintError(status);
  }
  // A job of no ranks is a probe.
  if (settings->world_size == 0) {
    const absl::Status answered = AnswerProbe(hand_off, settings->run);
    return answered.ok() ? 0 : PrintError(answered);
  }
  Reporter reporter(hand_off);
  RankProcess process(settings->run, settings->variables, reporter);
  process.AbandonUnlessOk(CatchingExceptions([&] {
    reporter.Report(ReportOf(Work(process, hand_off, settings->world_size)));
    return absl::OkStatus();
  }));
  return reporter.exit_status();
}

}  // namespace commreplay
