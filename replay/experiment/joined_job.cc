#include "replay/experiment/joined_job.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "replay/engine/backend_choice.h"
#include "replay/engine/recorded_variables.h"
#include "replay/experiment/messages.h"
#include "replay/experiment/rank_process.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// With no parent to gather their last words, the ranks print their own.
class Printer final : public Watchdog::Listener {
 public:
  explicit Printer(Nanos timeout) : timeout_(timeout) {}

  void OnStuck(const std::string& position) override {
    Print(
        fmt::format("{}: rank {} {}", DescribeTimeout(timeout_), RankProcess::OwnRank(), position));
  }

  // A rank that was about to time out is part of the story; after Ctrl-C, none is.
  void OnTerminated(const std::string& position, Nanos without_progress) override {
    if (without_progress < timeout_ / 2) return;
    Print(fmt::format("ended by the launcher: rank {} {}", RankProcess::OwnRank(), position));
  }

  void OnAbandoned(const absl::Status& error) override { Print(Message(error)); }

 private:
  static void Print(const std::string& text) {
    std::fputs(fmt::format("commreplay: {}\n", text).c_str(), stderr);
  }

  const Nanos timeout_;
};

// Standard output belongs to the command's result, and NCCL logs to it.
class OutputDiversion {
 public:
  OutputDiversion() { SendOutputTo(STDERR_FILENO); }
  ~OutputDiversion() {
    SendOutputTo(original_);
    close(original_);
  }
  OutputDiversion(const OutputDiversion&) = delete;
  OutputDiversion& operator=(const OutputDiversion&) = delete;

 private:
  static void SendOutputTo(int file) {
    std::fflush(stdout);
    dup2(file, STDOUT_FILENO);
  }

  const int original_ = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
};

class JoinedMpiJob final : public JoinedJob {
 public:
  JoinedMpiJob(const RunOptions& run, const Variables& variables)
      : printer_(run.timeout), process_(run, variables, printer_) {}

  // Rank 0 may spend long on its reports, and the others wait for it without spinning.
  ~JoinedMpiJob() override {
    if (started_) process_.world().Barrier().IgnoreError();
  }

  absl::Status Start() {
    CR_RETURN_IF_ERROR(process_.Start());
    started_ = true;
    return absl::OkStatus();
  }

  Coordinator& coordinator() override { return process_.world(); }

  absl::Status Agree(const absl::Status& own) override {
    return *process_.world().Agree(own, std::nullopt);
  }

  absl::StatusOr<std::vector<RankTimings>> Run(const std::vector<RankPlan>& plans) override {
    const OutputDiversion diversion;
    const int size = process_.world().world_size();
    CR_RETURN_IF_ERROR(
        Agree(IsFirst() ? CheckRankCount(size, static_cast<int>(plans.size())) : absl::OkStatus()));
    std::vector<std::string> messages(size);
    if (IsFirst()) {
      for (int rank = 0; rank < size; ++rank) messages[rank] = Encode(plans[rank]);
    }
    messages = ExchangeOrAbandon(messages);
    absl::StatusOr<RankTimings> own = process_.Run(Decode<RankPlan>(messages.front()));
    if (own.ok()) {
      process_.watchdog().Enter("sending its timings");
      messages.front() = Encode(RankReport{.timings = std::move(*own)});
      messages = ExchangeOrAbandon(messages);
    }
    process_.watchdog().Pause();
    CR_RETURN_IF_ERROR(own.status());
    absl::StatusOr<std::vector<RankTimings>> all = DecodeTimings(messages);
    CR_RETURN_IF_ERROR(Agree(all.status()));
    return all;
  }

 private:
  bool IsFirst() { return process_.world().rank() == GlobalRank(0); }

  std::vector<std::string> ExchangeOrAbandon(const std::vector<std::string>& to_each) {
    absl::StatusOr<std::vector<std::string>> received = process_.world().Exchange(to_each);
    if (!received.ok()) process_.watchdog().Abandon(received.status());
    return *std::move(received);
  }

  absl::StatusOr<std::vector<RankTimings>> DecodeTimings(const std::vector<std::string>& messages) {
    std::vector<RankTimings> all;
    if (!IsFirst()) return all;
    for (const std::string& message : messages) {
      CR_ASSIGN_OR_RETURN(RankReport report, Decode<RankReport>(message));
      all.push_back(std::move(report.timings));
    }
    return all;
  }

  Printer printer_;
  RankProcess process_;
  bool started_ = false;
};

}  // namespace

bool StartedByLauncher() { return FindLaunchedRank(ReadEnvironment()).has_value(); }

absl::StatusOr<std::unique_ptr<JoinedJob>> JoinedJob::Join(const RunOptions& run,
                                                           const Variables& variables) {
  CR_RETURN_IF_ERROR(CheckRunOptions(run));
  CR_RETURN_IF_ERROR(ApplyVariables(variables));
  auto job = std::make_unique<JoinedMpiJob>(run, variables);
  CR_RETURN_IF_ERROR(job->Start());
  return std::unique_ptr<JoinedJob>(std::move(job));
}

}  // namespace commreplay
