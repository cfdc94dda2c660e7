#include "replay/experiment/joined_job.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "replay/engine/backend_choice.h"
#include "replay/engine/recorded_variables.h"
#include "replay/experiment/introductions.h"
#include "replay/experiment/messages.h"
#include "replay/experiment/rank_process.h"
#include "replay/experiment/rank_voice.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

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
  JoinedMpiJob(const RunOptions& run, const Variables& variables, Testimony testimony)
      : voice_(run.timeout, std::move(testimony)), process_(run, variables, voice_) {}

  // Rank 0 may spend long on its reports, and the others wait for it without spinning.
  ~JoinedMpiJob() override {
    if (started_) process_.world().Barrier().IgnoreError();
  }

  absl::Status Start() {
    Introduction own;
    const absl::Status status = process_.Start([&] {
      own = voice_.Introduce();
      IntroduceOutOfBand(own);
    });
    if (IsMpiFailure(Message(status))) {
      return RunError("{}{}", Message(status), voice_.NetworkAdvice());
    }
    CR_RETURN_IF_ERROR(status);
    started_ = true;
    IntroduceOverMpi(own);
    return absl::OkStatus();
  }

  std::vector<std::string> Statements() const override { return voice_.Statements(); }

  Coordinator& coordinator() override { return process_.world(); }

  absl::Status Agree(const absl::Status& own) override {
    return *process_.world().Agree(own, std::nullopt);
  }

  void ChooseBackend(BackendChoice backend) override {
    process_.ChooseBackend(backend);
    voice_.Rehearse();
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

  void IntroduceOutOfBand(const Introduction& own) {
    const std::optional<LaunchedRank> launched = FindLaunchedRank(ReadEnvironment());
    if (!launched || !launched->world_size || launched->local_size == launched->world_size) return;
    if (!own.network.tcp && own.statement.empty()) return;
    auto heard = IntroduceThroughLauncher(own, launched->rank, *launched->world_size);
    if (!heard && launched->local_rank.value_or(launched->rank.value()) == 0) {
      // Each host speaks for itself.
      heard.emplace(std::max(*launched->world_size, launched->rank.value() + 1));
      (*heard)[launched->rank.value()] = own;
    }
    if (heard) voice_.Hear(*std::move(heard));
  }

  // From here rank 0 speaks for all, under any launcher.
  void IntroduceOverMpi(const Introduction& own) {
    process_.watchdog().Enter("introducing itself to rank 0 over MPI");
    std::vector<std::string> messages(process_.world().world_size());
    messages.front() = Encode(own);
    messages = ExchangeOrAbandon(messages);
    process_.watchdog().Pause();
    std::vector<Introduction> heard;
    if (!IsFirst()) messages.clear();
    for (const std::string& message : messages) {
      heard.push_back(Decode<Introduction>(message).value_or(Introduction{}));
    }
    voice_.Hear(std::move(heard));
  }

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

  RankVoice voice_;
  RankProcess process_;
  bool started_ = false;
};

}  // namespace

bool StartedByLauncher() { return FindLaunchedRank(ReadEnvironment()).has_value(); }

absl::StatusOr<std::unique_ptr<JoinedJob>> JoinedJob::Join(const RunOptions& run,
                                                           const Variables& variables,
                                                           Testimony testimony) {
  CR_RETURN_IF_ERROR(CheckRunOptions(run));
  CR_RETURN_IF_ERROR(ApplyVariables(variables));
  auto job = std::make_unique<JoinedMpiJob>(run, variables, std::move(testimony));
  CR_RETURN_IF_ERROR(job->Start());
  return std::unique_ptr<JoinedJob>(std::move(job));
}

}  // namespace commreplay
