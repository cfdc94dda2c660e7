#include "replay/launch/joined/joined_job.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "replay/backends/registry/registry.h"
#include "replay/engine/recorded_variables.h"
#include "replay/engine/run_options.h"
#include "replay/launch/joined/introductions.h"
#include "replay/launch/joined/rank_voice.h"
#include "replay/launch/messages.h"
#include "replay/launch/rank_process.h"
#include "replay/os/failure.h"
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

  ~JoinedMpiJob() override {
    if (!started_) return;
    process_.watchdog().Enter("waiting for the others to leave MPI");
    process_.world().Barrier().IgnoreError();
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
    process_.AbandonUnlessOk(voice_.MeetNeighbours(process_.world()));
    IntroduceOverMpi(own);
    return absl::OkStatus();
  }

  std::vector<std::string> Statements() const override { return voice_.Statements(); }

  Coordinator& coordinator() override { return process_.world(); }

  absl::Status WorkAlone(const std::string& activity,
                         absl::FunctionRef<absl::Status()> work) override {
    return process_.WorkAlone(activity, work);
  }

  void Guard(absl::FunctionRef<void()> steps) override {
    process_.AbandonUnlessOk(CatchingExceptions([&] { return steps(), absl::OkStatus(); }));
  }

  absl::Status Agree(const absl::Status& own) override {
    process_.BeginExchange();
    return *process_.world().Agree(own, std::nullopt);
  }

  absl::Status Gather(std::string_view bytes,
                      absl::FunctionRef<absl::Status(std::string_view)> visit) override {
    process_.BeginExchange();
    return process_.Gather(bytes, visit);
  }

  std::string Scatter(absl::FunctionRef<std::string(GlobalRank)> message_for) override {
    process_.BeginExchange();
    absl::StatusOr<std::string> own = process_.world().Scatter(message_for);
    process_.AbandonUnlessOk(own.status());
    return *std::move(own);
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
    const absl::StatusOr<RankPlan> plan =
        Decode<RankPlan>(Scatter([&](GlobalRank rank) { return Encode(plans[rank.value()]); }));
    // The deadline starts when the last rank has its plan.
    CR_RETURN_IF_ERROR(Agree(plan.status()));
    CR_RETURN_IF_ERROR(process_.Run(
        plan, [&](std::string_view instalment) { return voice_.passes().Add(instalment); }));
    process_.BeginExchange();
    return voice_.passes().Take(size);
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
    std::vector<Introduction> heard;
    Gather(Encode(own), [&](std::string_view message) {
      heard.push_back(Decode<Introduction>(message).value_or(Introduction{}));
      return absl::OkStatus();
    }).IgnoreError();
    voice_.Hear(std::move(heard));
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
