#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <mutex>

#include "replay/experiment/hand_off.h"
#include "replay/experiment/launch.h"
#include "replay/experiment/library_probe.h"
#include "replay/experiment/rank_process.h"

namespace commreplay {
namespace {

using Outcome = RankReport::Outcome;

int PrintError(const absl::Status& error) {
  std::fputs(fmt::format("commreplay: {}\n", Message(error)).c_str(), stderr);
  return ExitStatusFor(error);
}

// Leaves the rank's report. Only its first word counts: trouble in leaving MPI spoils no timings.
class Reporter final : public Watchdog::Listener {
 public:
  explicit Reporter(const HandOff& hand_off) : hand_off_(hand_off) {}

  void OnStuck(const std::string& position) override { Report({Outcome::kStuck, position}); }

  void OnTerminated(const std::string& position, Nanos /*without_progress*/) override {
    Report({Outcome::kTerminated, position});
  }

  void OnAbandoned(const absl::Status& error) override { ReportError(error); }

  void OnAlive() override {
    if (RankProcess::OwnRank() != GlobalRank(0)) return;
    PublishFile(hand_off_.Heartbeat(), std::to_string(++heartbeats_)).IgnoreError();
  }

  void ReportError(const absl::Status& error) {
    Report({IsInputError(error) ? Outcome::kBadInput : Outcome::kFailed, Message(error)});
  }

  void Report(RankReport report) {
    std::call_once(reported_, [&] {
      report.written_at = std::chrono::system_clock::now().time_since_epoch();
      const absl::Status status =
          PublishFile(hand_off_.Report(RankProcess::OwnRank()), Encode(report));
      if (!status.ok()) exit_status_ = PrintError(status);
      if (report.outcome != Outcome::kFinished) PublishFile(hand_off_.Trouble(), "").IgnoreError();
    });
  }

  // 0 once a report is left, even of an error: a launcher is slow and loud about any other status.
  int exit_status() const { return exit_status_; }

 private:
  const HandOff& hand_off_;
  std::once_flag reported_;
  int exit_status_ = 0;
  int64_t heartbeats_ = 0;
};

absl::StatusOr<RankTimings> Work(RankProcess& process, const HandOff& hand_off, int world_size) {
  CR_RETURN_IF_ERROR(process.Start([&] {
    PublishFile(hand_off.Introduction(RankProcess::OwnRank()),
                Encode(Introduction{.network = RankProcess::OwnNetwork()}))
        .IgnoreError();
  }));
  // From here the launcher's standard error is its own, and what the rank prints reaches the user.
  dup2(STDOUT_FILENO, STDERR_FILENO);
  CR_RETURN_IF_ERROR(CheckRankCount(process.world().world_size(), world_size));
  process.watchdog().Enter("reading its plan");
  return process.Run(ReadMessage<RankPlan>(hand_off.Plan(process.world().rank())));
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
  if (absl::StatusOr<RankTimings> timings = Work(process, hand_off, settings->world_size);
      timings.ok()) {
    reporter.Report({.timings = *std::move(timings)});
  } else {
    reporter.ReportError(timings.status());
  }
  return reporter.exit_status();
}

}  // namespace commreplay
