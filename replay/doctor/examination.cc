#include "replay/doctor/examination.h"

#include <algorithm>
#include <mutex>

#include "replay/doctor/exchange.h"
#include "replay/doctor/survey_launch.h"
#include "replay/launch/joined/joined_job.h"
#include "replay/launch/launcher_environment.h"
#include "replay/launch/rank_process.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using Timings = absl::StatusOr<std::vector<RankTimings>>;

// Started bare, the exchange on GPUs has a rank for each, up to this many.
constexpr int32_t kMostLocalRanks = 16;

RunOptions ExchangeOptions(RunOptions run) {
  run.verify = true;
  run.warmup = 0;
  run.iterations = 1;
  run.show_progress = false;
  return run;
}

// Nothing if no rank has a GPU that works. If only some lack one, the exchange says which.
std::optional<BackendChoice> GpuBackend(const std::vector<Survey>& surveys) {
  const auto found = std::ranges::find_if(surveys, [](const Survey& one) { return one.gpus > 0; });
  if (found == surveys.end()) return std::nullopt;
  return found->vendor == GpuVendor::kAmd ? BackendChoice::kRccl : BackendChoice::kNccl;
}

absl::StatusOr<std::vector<Survey>> RunSurveys(const Examination& examination) {
  LaunchOptions launch = examination.launch;
  launch.worker_command = examination.survey_command;
  return LaunchSurveys(examination.run, launch, examination.world_size);
}

Timings LaunchExchange(const Examination& examination, BackendChoice backend, int32_t ranks) {
  CR_ASSIGN_OR_RETURN(const std::vector<RankPlan> plans, PlanExchange(ranks));
  return LaunchAndRun(plans, WithBackend(ExchangeOptions(examination.run), backend),
                      examination.launch);
}

Diagnosis DiagnoseStatements(const std::vector<std::string>& statements) {
  std::vector<Survey> surveys;
  for (const std::string& bytes : statements) {
    surveys.push_back(DecodeSurvey(bytes).value_or(Survey{}));
  }
  return Diagnose(std::move(surveys));
}

// One rank's part. The watchdog's thread may ask for the report at any time.
class JoinedExaminer {
 public:
  Diagnosis Report(const std::vector<std::string>& statements,
                   const std::optional<std::string>& failure) {
    const std::lock_guard lock(mutex_);
    Diagnosis diagnosis = DiagnoseStatements(statements);
    for (const auto& [backend, outcome] : finished_) RecordExchange(backend, outcome, diagnosis);
    if (failure) RecordExchange(current_, RunError("{}", *failure), diagnosis);
    return diagnosis;
  }

  absl::Status RunExchanges(JoinedJob& job) {
    const bool leads = job.coordinator().rank() == GlobalRank(0);
    absl::StatusOr<std::vector<RankPlan>> plans = std::vector<RankPlan>();
    if (leads) plans = PlanExchange(job.coordinator().world_size());
    CR_RETURN_IF_ERROR(job.Agree(plans.status()));
    if (!RunExchange(job, BackendChoice::kMpi, *plans)) return absl::OkStatus();
    std::string choice;
    if (const auto backend = GpuBackend(DiagnoseStatements(job.Statements()).surveys)) {
      choice = static_cast<char>(*backend);
    }
    CR_ASSIGN_OR_RETURN(const auto choices, job.coordinator().AllGather(choice));
    if (!choices.front().empty()) {
      RunExchange(job, static_cast<BackendChoice>(choices.front().front()), *plans);
    }
    return absl::OkStatus();
  }

 private:
  bool RunExchange(JoinedJob& job, BackendChoice backend, const std::vector<RankPlan>& plans) {
    std::unique_lock lock(mutex_);
    current_ = backend;
    lock.unlock();
    job.ChooseBackend(backend);
    const Timings outcome = job.Run(plans);
    lock.lock();
    if (job.coordinator().rank() == GlobalRank(0)) finished_.emplace_back(backend, outcome);
    return outcome.ok();
  }

  std::mutex mutex_;
  BackendChoice current_ = BackendChoice::kMpi;
  std::vector<std::pair<BackendChoice, Timings>> finished_;
};

}  // namespace

absl::StatusOr<Diagnosis> LaunchAndExamine(const Examination& examination) {
  absl::StatusOr<std::vector<Survey>> surveys = RunSurveys(examination);
  if (IsInputError(surveys.status())) return surveys.status();
  const bool bare = examination.launch.launcher.empty();
  if (!surveys.ok()) {
    // The launcher does not work, which leaves this host to be looked at.
    Examination alone = examination;
    alone.launch.launcher.clear();
    CR_ASSIGN_OR_RETURN(std::vector<Survey> own, bare ? surveys : RunSurveys(alone));
    Diagnosis diagnosis = Diagnose(std::move(own));
    RecordExchange(BackendChoice::kMpi, surveys.status(), diagnosis);
    return diagnosis;
  }
  Diagnosis diagnosis = Diagnose(*std::move(surveys));
  const auto exchange = [&](BackendChoice backend, int32_t ranks_if_bare) {
    const int32_t ranks = bare ? examination.world_size.value_or(ranks_if_bare)
                               : static_cast<int32_t>(diagnosis.surveys.size());
    RecordExchange(backend, LaunchExchange(examination, backend, ranks), diagnosis);
  };
  exchange(BackendChoice::kMpi, 2);
  // MPI starts and coordinates a run on GPUs too.
  if (const auto backend = GpuBackend(diagnosis.surveys); backend && !diagnosis.ExchangeFailed()) {
    exchange(*backend, std::min(diagnosis.surveys.front().gpus, kMostLocalRanks));
  }
  return diagnosis;
}

absl::StatusOr<std::optional<Diagnosis>> ExamineAsRank(
    const Examination& examination, const std::function<std::string(const Diagnosis&)>& format) {
  // First, because it may start the program again.
  CR_RETURN_IF_ERROR(ApplyVariables(examination.launch.variables));
  CR_ASSIGN_OR_RETURN(const std::vector<Survey> surveys, RunSurveys(examination));
  const Survey& own = *std::ranges::find_if(surveys, &Survey::was_heard);
  JoinedExaminer examiner;
  const auto report = [&](const std::vector<std::string>& statements, const std::string& failure) {
    return format(examiner.Report(statements, failure));
  };
  absl::StatusOr<std::unique_ptr<JoinedJob>> job =
      JoinedJob::Join(ExchangeOptions(examination.run), examination.launch.variables,
                      {.statement = Encode(own), .report = report});
  if (job.ok()) CR_RETURN_IF_ERROR(examiner.RunExchanges(**job));
  if (own.rank != GlobalRank(0)) return std::nullopt;
  if (job.ok()) return examiner.Report((*job)->Statements(), std::nullopt);
  return examiner.Report({Encode(own)}, Message(job.status()));
}

}  // namespace commreplay
