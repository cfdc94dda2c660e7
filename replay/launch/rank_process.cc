#include "replay/launch/rank_process.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cstdio>
#include <future>
#include <thread>

#include "replay/backends/registry/driver_defaults.h"
#include "replay/coordinator/mpi_library.h"
#include "replay/engine/run_rank.h"
#include "replay/launch/network/host_network.h"
#include "replay/launch/torchrun.h"
#include "replay/os/environment.h"
#include "replay/os/failure.h"
#include "replay/os/out_of_memory.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Starting and leaving MPI show no progress, and take long on a crowded host.
constexpr Nanos kMpiAllowance = 10s;
constexpr Nanos kConnectingAllowance = 3s;
constexpr Nanos kMpiAllowanceForEachRank = 100ms;
// Of the rounds in which ranks that work alone show each other that they are alive.
constexpr Nanos kRoundPeriod = 500ms;

// MPI_Init waits for the last rank, so each further one that the launcher starts is progress.
class ArrivalWatch {
 public:
  ArrivalWatch(const LaunchFolder& folder, Nanos timeout, Watchdog& watchdog)
      : thread_([&folder, &watchdog, timeout, stop = stop_.get_future()] {
          std::string last;
          while (stop.wait_for(std::max<Nanos>(timeout / 4, 1s)) == std::future_status::timeout) {
            const std::string arrival = folder.ReadArrival();
            if (std::exchange(last, arrival) != arrival) watchdog.Beat();
          }
        }) {}
  ~ArrivalWatch() { stop_.set_value(); }
  ArrivalWatch(const ArrivalWatch&) = delete;
  ArrivalWatch& operator=(const ArrivalWatch&) = delete;

 private:
  std::promise<void> stop_;
  std::jthread thread_;
};

}  // namespace

absl::Status RankMain(const RankSetup& setup, absl::FunctionRef<absl::Status(RankProcess&)> work) {
  CR_RETURN_IF_ERROR(CheckRunOptions(setup.run));
  CR_RETURN_IF_ERROR(ApplyVariables(setup.variables));
  ChooseInterfaceForMpi();
  const Variables environment = ReadEnvironment();
  if (absl::Status unfit = CheckSrunSuitsMpi(environment); !unfit.ok()) {
    if (!setup.folder) return unfit;
    return setup.folder->WriteReport(
        {.rank = FindLaunchedRank(environment).value_or(LaunchedRank{}).rank,
         .outcome = unfit,
         .blames_launcher = true});
  }
  RankProcess rank(setup);
  absl::Status outcome;
  rank.AbandonUnlessOk(CatchingExceptions([&] {
    outcome = rank.Start();
    if (outcome.ok()) outcome = work(rank);
    return absl::OkStatus();
  }));
  if (!setup.folder) return outcome;
  // A rank that has left its report exits with 0: a launcher is slow and loud about anything else.
  const absl::Status written = rank.WriteReport(outcome);
  return written.ok() || outcome.ok() ? written : outcome;
}

RankProcess::RankProcess(const RankSetup& setup)
    : setup_(setup),
      launched_(FindLaunchedRank(ReadEnvironment()).value_or(LaunchedRank{})),
      rank_(launched_.rank),
      output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      info_{.payload = setup.payload},
      infos_(leads() ? std::max(launched_.world_size.value_or(1), 1) : 1),
      watchdog_(
          setup.run.timeout, [this](const Watchdog::Fault& fault) { ReportFault(fault); },
          [this] {
            if (setup_.folder && leads()) setup_.folder->WriteHeartbeat();
          }) {}

RankProcess::~RankProcess() {
  watchdog_.Enter("waiting for the others to leave MPI");
  world_->Barrier().IgnoreError();
  watchdog_.Enter("leaving MPI", kMpiAllowance);
  world_.reset();
  std::fflush(stdout);
  dup2(output_, STDOUT_FILENO);
  close(output_);
}

absl::Status RankProcess::Start() {
  const DriverDefaults driver_defaults(setup_.run.backend);
  // Standard output belongs to the command's result, and NCCL logs to it.
  if (!setup_.folder) dup2(STDERR_FILENO, STDOUT_FILENO);
  const Nanos for_all_ranks = kMpiAllowanceForEachRank * launched_.world_size.value_or(1);
  watchdog_.Enter("starting MPI", kMpiAllowance + for_all_ranks);
  std::optional<ArrivalWatch> arrivals;
  if (setup_.folder) arrivals.emplace(*setup_.folder, setup_.run.timeout, watchdog_);
  absl::StatusOr<std::unique_ptr<ControlPlane>> world = ControlPlane::Start([&] {
    arrivals.reset();
    ShareInfo();
    watchdog_.Enter("connecting to the other ranks over MPI", kConnectingAllowance + for_all_ranks);
  });
  AbandonUnlessOk(world.status());
  world_ = *std::move(world);
  CR_RETURN_IF_ERROR(CheckLauncherMatchesMpi(launched_, world_->world_size()));
  rank_ = world_->rank();
  watchdog_.ShareDeadline(world_->host_word());
  if (setup_.folder) {
    // From here the launcher's standard error is its own, and what the rank prints reaches the
    // user.
    dup2(STDOUT_FILENO, STDERR_FILENO);
    return absl::OkStatus();
  }
  // Not every launcher has a name service.
  std::vector<std::string> encoded;
  CR_RETURN_IF_ERROR(Gather(Encode(info_), [&](std::string_view info) {
    encoded.emplace_back(info);
    return absl::OkStatus();
  }));
  SetInfos(encoded);
  return absl::OkStatus();
}

void RankProcess::ShareInfo() {
  const bool one_host = launched_.local_size && launched_.local_size == launched_.world_size;
  if (!one_host) {
    HostNetwork network = ReadHostNetwork();
    network.tcp = ReadTcpTransport();
    const std::lock_guard lock(mutex_);
    info_.network = std::move(network);
  }
  if (setup_.folder) {
    WriteReport(std::nullopt).IgnoreError();
  } else if (!one_host && launched_.world_size && (info_.network.tcp || !info_.payload.empty())) {
    SetInfos(GatherThroughLauncher(Encode(info_), launched_.rank, *launched_.world_size));
  }
}

void RankProcess::SetInfos(const std::vector<std::string>& encoded) {
  if (encoded.empty()) return;
  std::vector<RankInfo> infos;
  for (const std::string& info : encoded)
    infos.push_back(Decode<RankInfo>(info).value_or(RankInfo{}));
  const std::lock_guard lock(mutex_);
  infos_ = std::move(infos);
}

std::vector<RankInfo> RankProcess::infos() const {
  const std::lock_guard lock(mutex_);
  std::vector<RankInfo> infos = infos_;
  infos.front() = info_;
  return infos;
}

void RankProcess::Print(std::string_view text) const { WriteAll(output_, text); }

absl::Status RankProcess::Agree(const absl::Status& own) {
  BeginExchange();
  return *world_->Agree(own, std::nullopt);
}

absl::Status RankProcess::WorkAlone(const std::string& activity,
                                    absl::FunctionRef<absl::Status()> work) {
  const auto guarded = [&] {
    absl::Status own;
    const absl::Status thrown = CatchingExceptions([&] { return own = work(), absl::OkStatus(); });
    return thrown.ok() ? own : OnRank(rank_, thrown);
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
  BeginExchange();
  absl::Status first_error;
  AbandonUnlessOk(world_->Gather(bytes, [&](std::string_view message) {
    if (first_error.ok()) first_error = visit(message);
    watchdog_.Beat();
  }));
  return first_error;
}

std::string RankProcess::Scatter(absl::FunctionRef<std::string(GlobalRank)> message_for) {
  BeginExchange();
  absl::StatusOr<std::string> own = world_->Scatter(message_for);
  AbandonUnlessOk(own.status());
  return *std::move(own);
}

absl::StatusOr<RankPlan> RankProcess::ScatterPlans(const RankPlans& plans) {
  BeginExchange();
  // Other hosts see no progress while rank 0 makes the plans, so its own sets their allowance.
  constexpr int64_t kMargin = 10;
  const Clock::time_point start = Clock::now();
  std::string first = leads() ? Encode(plans.of(rank_)) : "";
  int64_t planning = leads() ? kMargin * plans.world_size * (Clock::now() - start).count() : 0;
  AbandonUnlessOk(world_->Max({&planning, 1}));
  watchdog_.Enter("in an exchange with the other ranks", kConnectingAllowance + Nanos(planning));
  const absl::StatusOr<std::string> own = world_->Scatter([&](GlobalRank rank) {
    watchdog_.Beat();
    return rank == GlobalRank(0) ? std::move(first) : Encode(plans.of(rank));
  });
  AbandonUnlessOk(own.status());
  absl::StatusOr<RankPlan> plan = Decode<RankPlan>(*own);
  // The replay's deadline starts when the last rank has its plan.
  CR_RETURN_IF_ERROR(*world_->Agree(plan.status(), std::nullopt));
  return plan;
}

absl::Status RankProcess::Replay(const absl::StatusOr<RankPlan>& plan, const RunOptions& run,
                                 absl::FunctionRef<absl::Status(std::string_view)> keep) {
  watchdog_.Enter("waiting for the others to get their plans");
  CR_RETURN_IF_ERROR(AgreeOrAbandon(OnRank(rank_, plan.status()), *world_, watchdog_));
  std::vector<std::string> variable_names;
  for (const auto& [name, value] : setup_.variables) variable_names.push_back(name);
  return RunRank(*plan, run, variable_names, *world_, watchdog_, [&](const RankTimings& times) {
    // First, so that no fault can remove a log that holds it.
    has_iteration_ = true;
    return Gather(Encode(times), keep);
  });
}

void RankProcess::BeginExchange() {
  watchdog_.Enter("in an exchange with the other ranks", kConnectingAllowance);
}

void RankProcess::AbandonUnlessOk(const absl::Status& own) {
  if (!own.ok()) watchdog_.Abandon(OnRank(rank_, own));
}

absl::Status RankProcess::WriteReport(const std::optional<absl::Status>& outcome,
                                      const std::string& position) {
  const std::lock_guard lock(mutex_);
  // Only the first outcome counts: trouble in leaving MPI spoils no timings.
  if (std::exchange(has_outcome_, has_outcome_ || outcome.has_value())) return absl::OkStatus();
  return setup_.folder->WriteReport({rank_, info_, outcome, position});
}

void RankProcess::ReportFault(const Watchdog::Fault& fault) {
  if (setup_.folder && WriteReport(fault.error, fault.position).ok()) return;
  const ErrorCode code = CodeOf(fault.error);
  // Or each rank would tell of the signal that ends the whole job.
  if (code == ErrorCode::kInterrupted && !fault.stalled && !leads()) return;

  std::string sequel;
  if (fault.signal == SIGTERM) {
    sequel = ", from a scheduler, or from the launcher after Ctrl-C or the failure of another rank";
  }
  if (fault.stalled) sequel += fmt::format(":\n  rank {} {}", rank_.load(), fault.position);
  const bool network_may_explain = code == ErrorCode::kMpiFailed || !fault.position.empty();
  if (leads() && network_may_explain && !has_iteration_) {
    std::vector<HostNetwork> networks;
    for (const RankInfo& info : infos()) networks.push_back(info.network);
    sequel += AdviseOnNetwork(networks);
  }
  const absl::Status error = WithMemoryLimit(Followed(fault.error, sequel));
  if (leads() && setup_.on_fault) {
    setup_.on_fault(error, *this);
  } else {
    WriteAll(STDERR_FILENO, ErrorLines(error));
  }
}

}  // namespace commreplay
