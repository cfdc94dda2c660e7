
#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "fmt/ranges.h"
#include "replay/analysis/transports.h"
#include "replay/backends/registry/registry.h"
#include "replay/doctor/diagnosis.h"
#include "replay/doctor/pair_rounds.h"
#include "replay/experiment/launch.h"
#include "replay/launch/rank_process.h"
#include "replay/plan/planner.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/link/checked_job.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"
#include "trace_schema/transform/synth/program_writer.h"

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

// The first exchange is on this one, since MPI starts and coordinates every run.
constexpr BackendChoice kFirstBackend = BackendChoice::kMpi;

// That of the second exchange, or kFirstBackend if there is none to try. If only some ranks lack a
// GPU that works, the exchange says which.
BackendChoice SecondBackend(BackendChoice asked, const std::vector<Survey>& surveys) {
  if (asked != BackendChoice::kAuto && !TypeOf(asked).traits().on_gpus()) return asked;
  const auto found = std::ranges::find_if(surveys, [](const Survey& one) { return one.gpus > 0; });
  return found == surveys.end() ? kFirstBackend : found->backend;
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

// With no hosts, and so nothing to do, unless the exchanges went well.
PairRounds PlanPairRounds(const Diagnosis& diagnosis, const RunOptions& run,
                          BackendChoice backend) {
  std::vector<std::string> hosts;
  for (const Survey& survey : diagnosis.surveys) hosts.push_back(survey.network.host);
  if (diagnosis.ExchangeFailed() || std::ranges::count(hosts, "") > 0) hosts.clear();
  return PairRounds(hosts, WithBackend(ExchangeOptions(run), backend));
}

Diagnosis DiagnoseInfos(const RankProcess& rank) {
  std::vector<Survey> surveys;
  for (const RankInfo& info : rank.infos())
    surveys.push_back(Decode<Survey>(info.payload).value_or(Survey{}));
  return Diagnose(std::move(surveys));
}

// One rank's part in the exchanges. The watchdog's thread may ask for the diagnosis at any time.
class RankExaminer {
 public:
  explicit RankExaminer(const RunOptions& run) : run_(run) {}

  absl::Status RunExchanges(RankProcess& rank) {
    absl::StatusOr<std::vector<RankPlan>> plans = std::vector<RankPlan>();
    if (rank.leads()) plans = PlanExchange(rank.world().world_size());
    CR_RETURN_IF_ERROR(rank.Agree(plans.status()));
    const absl::StatusOr<RankPlan> plan = rank.ScatterPlans(EachOf(*plans));
    if (!RunExchange(rank, kFirstBackend, plan)) return absl::OkStatus();
    const BackendChoice second = SecondBackend(run_.backend, DiagnoseInfos(rank).surveys);
    const auto chosen = static_cast<BackendChoice>(AsOnRankZero(rank, static_cast<char>(second)));
    if (chosen != kFirstBackend && !RunExchange(rank, chosen, plan)) return absl::OkStatus();
    PairRounds pairs = PlanPairRounds(
        rank.leads() ? DiagnosisSoFar(rank, absl::OkStatus()) : Diagnosis(), run_, chosen);
    while (AsOnRankZero(rank, static_cast<char>(pairs.needs_launch())) != 0) {
      Timings timings = Replay(rank, rank.ScatterPlans(EachOf(pairs.plans())), pairs.options());
      if (rank.leads()) pairs.Add(std::move(timings));
    }
    const std::lock_guard lock(mutex_);
    pairs_.emplace(std::move(pairs));
    return absl::OkStatus();
  }

  // `fault` is that of the exchange under way.
  Diagnosis DiagnosisSoFar(const RankProcess& rank, const absl::Status& fault) {
    Diagnosis diagnosis = DiagnoseInfos(rank);
    const std::lock_guard lock(mutex_);
    for (const auto& [backend, outcome] : finished_) RecordExchange(backend, outcome, diagnosis);
    if (pairs_) pairs_->Report(diagnosis);
    if (!fault.ok()) RecordExchange(current_, fault, diagnosis);
    return diagnosis;
  }

 private:
  static char AsOnRankZero(RankProcess& rank, char value) {
    return rank.Scatter([&](GlobalRank) { return std::string(1, value); }).front();
  }

  // Only rank 0 gets the times, which are of one iteration.
  static Timings Replay(RankProcess& rank, const absl::StatusOr<RankPlan>& plan,
                        const RunOptions& run) {
    std::vector<RankTimings> timings;
    CR_RETURN_IF_ERROR(rank.Replay(plan, run, [&](std::string_view times) {
      CR_ASSIGN_OR_RETURN(timings.emplace_back(), Decode<RankTimings>(times));
      return absl::OkStatus();
    }));
    std::ranges::sort(timings, {}, &RankTimings::rank);
    return timings;
  }

  bool RunExchange(RankProcess& rank, BackendChoice backend, const absl::StatusOr<RankPlan>& plan) {
    current_ = backend;
    Timings timings = Replay(rank, plan, WithBackend(run_, backend));
    const std::lock_guard lock(mutex_);
    return finished_.emplace_back(backend, std::move(timings)).second.ok();
  }

  const RunOptions run_;
  std::atomic<BackendChoice> current_ = kFirstBackend;
  std::mutex mutex_;
  std::vector<std::pair<BackendChoice, Timings>> finished_;
  std::optional<PairRounds> pairs_;
};

// Open MPI sends small messages one way, and spreads only large ones over all its interfaces.
constexpr int64_t kElements = 1 << 20;

std::string LibraryOf(BackendChoice backend) { return std::string(TypeOf(backend).traits().title); }

Finding DescribeSuccess(BackendChoice backend, const std::vector<RankTimings>& ranks) {
  std::set<std::string> hosts;
  for (const RankTimings& rank : ranks) {
    if (!rank.wrong_outputs.empty()) {
      return {Topic::kExchange, Health::kProblem,
              fmt::format("{} gave rank {} wrong data: {}", LibraryOf(backend), rank.rank,
                          rank.wrong_outputs.front()),
              "try without plugins and settings, then on other hosts"};
    }
    hosts.insert(rank.environment.host);
  }
  const std::optional<BackendInfo>& gpu = ranks.front().environment.device_backend;
  return {Topic::kExchange, Health::kOk,
          fmt::format("{}: an all-reduce and an all-to-all gave the right data to {} on {}{}",
                      LibraryOf(backend), Counted(std::ssize(ranks), "rank"),
                      Counted(std::ssize(hosts), "host"),
                      gpu && !gpu->network.empty() ? ", with the network " + gpu->network : "")};
}

void RecordTransports(const RankEnvironments& ranks, Diagnosis& diagnosis) {
  const std::vector<SlowTransport> slow_ones = FindSlowTransports(ranks);
  for (const SlowTransport& slow : slow_ones) {
    diagnosis.findings.push_back(
        {Topic::kTransport, Health::kProblem, slow.text, slow.remedy, slow.ranks, slow.code});
  }
  for (const CommunicatorTransports& world : MergeCommunicators(ranks)) {
    std::vector<std::string> parts;
    if (world.nodes) parts.push_back(Counted(*world.nodes, "node"));
    if (world.nvlink_clique)
      parts.push_back("an NVLink clique of " + Counted(*world.nvlink_clique, "rank"));
    if (!world.within_hosts.empty())
      parts.push_back(fmt::format("{} within hosts", fmt::join(world.within_hosts, " and ")));
    if (!world.between_hosts.empty())
      parts.push_back(fmt::format("{} between hosts", fmt::join(world.between_hosts, " and ")));
    if (parts.empty() || !slow_ones.empty()) continue;
    diagnosis.findings.push_back(
        {Topic::kTransport, Health::kOk, Printable(fmt::format("{}", fmt::join(parts, ", ")))});
  }
  AddNotes(diagnosis.notes, LibraryWarnings(ranks));
}

bool IsNews(const Note& note, BackendChoice backend, const Diagnosis& diagnosis) {
  // The exchange on MPI leaves NCCL and its settings unused on purpose.
  if (backend == kFirstBackend && !note.subject.starts_with("OMPI_")) return false;
  return std::ranges::none_of(diagnosis.findings, [&](const Finding& finding) {
    return finding.code == note.code && finding.subject == note.subject;
  });
}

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
    RecordExchange(kFirstBackend, surveys.status(), diagnosis);
    return diagnosis;
  }
  Diagnosis diagnosis = Diagnose(*std::move(surveys));
  const auto exchange = [&](BackendChoice backend, int32_t ranks_if_bare) {
    const int32_t ranks = bare ? examination.world_size.value_or(ranks_if_bare)
                               : static_cast<int32_t>(diagnosis.surveys.size());
    RecordExchange(backend, LaunchExchange(examination, backend, ranks), diagnosis);
  };
  exchange(kFirstBackend, 2);
  const BackendChoice second = SecondBackend(examination.run.backend, diagnosis.surveys);
  if (second != kFirstBackend && !diagnosis.ExchangeFailed()) {
    const int32_t gpus = diagnosis.surveys.front().gpus;
    exchange(second, gpus > 0 ? std::min(gpus, kMostLocalRanks) : 2);
  }
  PairRounds pairs = PlanPairRounds(diagnosis, examination.run, second);
  while (pairs.needs_launch())
    pairs.Add(LaunchAndRun(pairs.plans(), pairs.options(), examination.launch));
  pairs.Report(diagnosis);
  return diagnosis;
}

absl::StatusOr<std::optional<Diagnosis>> ExamineAsRank(
    const Examination& examination, const std::function<std::string(const Diagnosis&)>& format) {
  // First, because it may start the program again.
  CR_RETURN_IF_ERROR(ApplyVariables(examination.launch.variables));
  CR_ASSIGN_OR_RETURN(const std::vector<Survey> surveys, RunSurveys(examination));
  const Survey& own = *std::ranges::find_if(surveys, &Survey::was_heard);
  RankSetup setup{.run = ExchangeOptions(examination.run),
                  .variables = examination.launch.variables,
                  .payload = Encode(own)};
  RankExaminer examiner(setup.run);
  setup.on_fault = [&](const absl::Status& fault, const RankProcess& rank) {
    rank.Print(format(examiner.DiagnosisSoFar(rank, fault)));
  };
  std::optional<Diagnosis> diagnosis;
  const absl::Status status = RankMain(setup, [&](RankProcess& rank) {
    CR_RETURN_IF_ERROR(examiner.RunExchanges(rank));
    if (rank.leads()) diagnosis = examiner.DiagnosisSoFar(rank, absl::OkStatus());
    return absl::OkStatus();
  });
  if (!status.ok() && own.rank == GlobalRank(0)) {
    diagnosis = Diagnose({own});
    RecordExchange(kFirstBackend, status, *diagnosis);
  }
  return diagnosis;
}

absl::StatusOr<CheckedJob> JobOnWorld(
    int32_t world_size, absl::FunctionRef<std::shared_ptr<const Program>(GlobalRank)> program_of) {
  Workload workload{.world_size = world_size,
                    .groups = {{.name = "world", .members = FirstRanks(world_size)}}};
  for (const GlobalRank rank : FirstRanks(world_size)) {
    workload.ranks.push_back({.rank = rank,
                              .groups = {{.own_rank = GroupRank(rank.value())}},
                              .program = program_of(rank)});
  }
  return CheckJob(std::move(workload));
}

absl::StatusOr<std::vector<RankPlan>> PlanExchange(int32_t world_size) {
  const Elements count((kElements / world_size + 1) * world_size);
  ProgramWriter writer;
  writer.BeginStep();
  for (const Kind kind : {Kind::kAllReduce, Kind::kAllToAll}) {
    writer.Run(0, {Op{.kind = kind,
                      .type = DataType::kFloat32,
                      .reduce_op_assumed = false,
                      .input = count,
                      .output = count}});
  }
  writer.EndStep();
  const auto program = std::make_shared<const Program>(std::move(writer).Take());
  CR_ASSIGN_OR_RETURN(const CheckedJob job,
                      JobOnWorld(world_size, [&](GlobalRank) { return program; }));
  return PlanJob(job, Pace::kAsap).ranks;
}

void RecordExchange(BackendChoice backend, const absl::StatusOr<std::vector<RankTimings>>& outcome,
                    Diagnosis& diagnosis) {
  if (!outcome.ok()) {
    diagnosis.findings.push_back({Topic::kExchange, Health::kProblem,
                                  LibraryOf(backend) + ": " + Message(outcome.status())});
    return;
  }
  const Finding finding = DescribeSuccess(backend, *outcome);
  diagnosis.findings.push_back(finding);
  if (finding.health == Health::kOk) diagnosis.working.push_back(LibraryOf(backend));
  RecordTransports(EnvironmentsOf(*outcome), diagnosis);
  for (const RankTimings& rank : *outcome) {
    for (const Note& note : rank.notes) {
      if (IsNews(note, backend, diagnosis)) AddNote(diagnosis.notes, note);
    }
  }
}

}  // namespace commreplay
