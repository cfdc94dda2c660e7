#include "replay/experiment/rank_process.h"

#include <atomic>

#include "replay/engine/recorded_variables.h"
#include "replay/engine/run_rank.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using namespace std::chrono_literals;

// Starting and leaving MPI show no progress, and take long on a crowded host.
constexpr Nanos kMpiAllowance = 10s;
constexpr Nanos kConnectingAllowance = 3s;
constexpr Nanos kMpiAllowanceForEachRank = 100ms;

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
    introduce();
    watchdog_.Enter("connecting to the other ranks over MPI",
                    kConnectingAllowance + kMpiAllowanceForEachRank * expected_ranks);
  };
  CR_ASSIGN_OR_RETURN(world_, MpiWorld::Start(before_connecting));
  if (launched) CR_RETURN_IF_ERROR(CheckLauncherMatchesMpi(*launched, world_->world_size()));
  own_rank = world_->rank();
  watchdog_.Pause();
  watchdog_.ShareDeadline(world_->host_word());
  return absl::OkStatus();
}

absl::StatusOr<RankTimings> RankProcess::Run(const absl::StatusOr<RankPlan>& plan) {
  watchdog_.Enter("waiting for the others to get their plans");
  CR_RETURN_IF_ERROR(AgreeOrAbandon(plan.status(), *world_, watchdog_));
  return RunRank(*plan, run_, variable_names_, *world_, watchdog_);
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

std::string DescribeTimeout(Nanos timeout) {
  return fmt::format("no progress for {:g} s (--timeout)",
                     std::chrono::duration<double>(timeout).count());
}

bool IsMpiFailure(std::string_view message) {
  return message.find("MPI failed in") != std::string_view::npos;
}

}  // namespace commreplay
