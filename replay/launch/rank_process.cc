#include "replay/launch/rank_process.h"

#include <atomic>
#include <future>

#include "replay/engine/agreement.h"
#include "replay/engine/recorded_variables.h"
#include "replay/engine/run_rank.h"
#include "replay/launch/messages.h"
#include "replay/os/failure.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Starting and leaving MPI show no progress, and take long on a crowded host.
constexpr Nanos kMpiAllowance = 10s;
constexpr Nanos kConnectingAllowance = 3s;
constexpr Nanos kMpiAllowanceForEachRank = 100ms;
// Of the rounds in which ranks that work alone show each other that they are alive.
constexpr Nanos kRoundPeriod = 500ms;

std::atomic<GlobalRank> own_rank;

}  // namespace

RankProcess::RankProcess(const RunOptions& run, const Variables& variables,
                         Watchdog::Listener& listener)
    : run_(run), watchdog_(run.timeout, listener) {
  for (const auto& [name, value] : variables) variable_names_.push_back(name);
}

RankProcess::~RankProcess() {
  watchdog_.Enter("leaving MPI", kMpiAllowance);
  world_.reset();
}

GlobalRank RankProcess::OwnRank() { return own_rank; }

HostNetwork RankProcess::OwnNetwork() {
  HostNetwork network = ReadHostNetwork();
  network.tcp = ReadTcpTransport();
  return network;
}

absl::Status RankProcess::Start(const std::function<void()>& introduce) {
  const std::optional<LaunchedRank> launched = FindLaunchedRank(ReadEnvironment());
  if (launched) own_rank = launched->rank;
  const int expected_ranks = launched ? launched->world_size.value_or(1) : 1;
  watchdog_.Enter("starting MPI", kMpiAllowance + kMpiAllowanceForEachRank * expected_ranks);
  const auto before_connecting = [&] {
    abort_catcher_.emplace([this](const absl::Status& error) { AbandonUnlessOk(error); });
    introduce();
    watchdog_.Enter("connecting to the other ranks over MPI",
                    kConnectingAllowance + kMpiAllowanceForEachRank * expected_ranks);
  };
  CR_ASSIGN_OR_RETURN(world_, ControlPlane::Start(before_connecting));
  if (launched) CR_RETURN_IF_ERROR(CheckLauncherMatchesMpi(*launched, world_->world_size()));
  own_rank = world_->rank();
  watchdog_.ShareDeadline(world_->host_word());
  return absl::OkStatus();
}

absl::Status RankProcess::Run(const absl::StatusOr<RankPlan>& plan,
                              absl::FunctionRef<absl::Status(std::string_view)> keep) {
  watchdog_.Enter("waiting for the others to get their plans");
  CR_RETURN_IF_ERROR(AgreeOrAbandon(plan.status(), *world_, watchdog_));
  return RunRank(*plan, run_, variable_names_, *world_, watchdog_,
                 [&](const RankTimings& pass) { return Gather(Encode(pass), keep); });
}

absl::Status RankProcess::WorkAlone(const std::string& activity,
                                    absl::FunctionRef<absl::Status()> work) {
  const auto guarded = [&] {
    absl::Status own;
    const absl::Status thrown = CatchingExceptions([&] { return own = work(), absl::OkStatus(); });
    return thrown.ok() ? own : OnRank(OwnRank(), thrown);
  };
  std::future<absl::Status> outcome = std::async(std::launch::async, guarded);
  // A rank that stops answering holds up the round, and so the watchdog finds it.
  for (int64_t anyone_busy = 1; anyone_busy != 0;) {
    watchdog_.Enter(activity, kRoundPeriod);
    anyone_busy = outcome.wait_for(kRoundPeriod) == std::future_status::ready ? 0 : 1;
    AbandonUnlessOk(world_->Barrier());
    AbandonUnlessOk(world_->Max({&anyone_busy, 1}));
  }
  BeginExchange();
  return AgreeOrAbandon(outcome.get(), *world_, watchdog_);
}

absl::Status RankProcess::Gather(std::string_view bytes,
                                 absl::FunctionRef<absl::Status(std::string_view)> visit) {
  absl::Status first_error;
  AbandonUnlessOk(world_->Gather(bytes, [&](std::string_view message) {
    if (first_error.ok()) first_error = visit(message);
    watchdog_.Beat();
  }));
  return first_error;
}

void RankProcess::BeginExchange() {
  watchdog_.Enter("in an exchange with the other ranks", kConnectingAllowance);
}

void RankProcess::AbandonUnlessOk(const absl::Status& own) {
  if (!own.ok()) watchdog_.Abandon(OnRank(OwnRank(), own));
}

void RankProcess::ChooseBackend(BackendChoice backend) { run_ = WithBackend(run_, backend); }

RunOptions WithBackend(RunOptions run, BackendChoice backend) {
  run.backend = backend;
  if (backend == BackendChoice::kRccl) run.gpu.vendor = GpuVendor::kAmd;
  return run;
}

absl::Status CheckRankCount(int launched, int planned) {
  if (launched == planned) return absl::OkStatus();
  return InputError("the job has {}, but the launcher started {}; launch it with -n {}",
                    Counted(planned, "rank"), launched, planned);
}

bool IsMpiFailure(std::string_view message) {
  return message.find("MPI failed in") != std::string_view::npos;
}

}  // namespace commreplay
