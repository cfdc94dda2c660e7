#include "replay/engine/rank_backends.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "replay/backends/gpu/cuda_presence.h"
#include "replay/backends/mpi/mpi_backend.h"
#include "replay/backends/mpi/settings/mca_settings.h"
#include "replay/backends/nccl/open_backend.h"
#include "replay/backends/nccl/settings/nccl_settings.h"
#include "replay/engine/agreement.h"
#include "replay/engine/planned_delays.h"
#include "replay/engine/recorded_variables.h"
#include "replay/os/failure.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

bool UsesHostFabric(const RankPlan& plan) {
  return std::ranges::count(plan.communicators, Fabric::kHost, &PlannedCommunicator::fabric) > 0 ||
         std::ranges::any_of(plan.nodes, [&](const PlanNode& node) {
           return node.lane != kHostLane && plan.lanes[node.lane] == Fabric::kHost;
         });
}

absl::StatusOr<Elements> ReadCountLimit() {
  constexpr const char* kName = "COMMREPLAY_MPI_COUNT_LIMIT";
  const char* text = std::getenv(kName);
  if (text == nullptr) return kMpiCountLimit;
  if (int limit = 0; absl::SimpleAtoi(text, &limit) && limit > 0) return Elements(limit);
  return InputError("{} must be a whole number from 1 to {}", kName, kMpiCountLimit);
}

}  // namespace

RankBackends::RankBackends(const RankPlan& plan, const RunOptions& options,
                           std::span<const std::string> requested_variables, MpiWorld& world,
                           Watchdog& watchdog, CallBoard& board)
    : plan_(plan),
      options_(options),
      variables_{ReadEnvironment(), {requested_variables.begin(), requested_variables.end()}},
      gpu_(options.gpu),
      world_(world),
      watchdog_(watchdog),
      board_(board) {}

absl::Status RankBackends::Prepare() {
  watchdog_.Enter("starting its back end");
  CR_RETURN_IF_ERROR(Agree(LearnAboutJob()));
  CR_RETURN_IF_ERROR(Agree(Create()));
  watchdog_.Enter("checking its settings");
  CR_RETURN_IF_ERROR(CheckSettings());
  watchdog_.Enter("creating communicators and buffers");
  if (nccl_) CR_RETURN_IF_ERROR(Agree(WithDoubts(nccl_->Prepare(plan_, fabrics_.nccl, notes_))));
  if (mpi_) CR_RETURN_IF_ERROR(Agree(mpi_->Prepare(plan_, fabrics_.mpi, notes_)));
  return absl::OkStatus();
}

Executor::Backends RankBackends::ForExecutor() const {
  return {.device = DeviceBackend(),
          .host = HostBackend(),
          .unmarked = nccl_.get(),
          .time_calls = gpu_.call_timing != CallTiming::kOff};
}

RankEnvironment RankBackends::Environment() const {
  RankEnvironment environment = {
      .host = HostName(),
      .host_cores = world_.host_cores(),
      .host_ranks = world_.local_size(),
      .variables = SelectRecordedVariables(ReadEnvironment(), variables_.from_flag),
      .settings = vetted_.settings};
  DropLaunchDefaults(environment.settings);
  if (nccl_) ConfirmNcclSettings(nccl_->Info().settings_read, environment.settings);
  if (job_.uses_devices) environment.device_backend = DeviceBackend()->Info();
  if (job_.uses_hosts) environment.host_backend = HostBackend()->Info();
  return environment;
}

absl::Status RankBackends::WithDoubts(const absl::Status& status) const {
  if (status.ok() || IsInputError(status)) return status;
  std::string message = Message(status);
  for (const SettingFinding& finding : vetted_.findings) {
    // Whoever is looking into a failure has turned the log on.
    if (finding.name != "NCCL_DEBUG") message += "\n  note: " + finding.Text();
  }
  return Reworded(status, message);
}

absl::Status RankBackends::Agree(const absl::Status& own) {
  return AgreeOrAbandon(OnRank(plan_.rank, own), world_, watchdog_);
}

absl::Status RankBackends::LearnAboutJob() {
  const absl::StatusOr<Elements> own_limit = ReadCountLimit();
  const PlannedDelays delays = MeasurePlannedDelays(plan_);
  const bool gpu_matters = options_.backend == BackendChoice::kAuto && plan_.job_uses_devices;
  std::array<int64_t, 6> values = {plan_.job_uses_devices,
                                   UsesHostFabric(plan_),
                                   gpu_matters && HostHasGpu(GpuVendor::kNvidia),
                                   gpu_matters && HostHasGpu(GpuVendor::kAmd),
                                   delays.whole_pass.count(),
                                   -own_limit.value_or(kMpiCountLimit).value()};
  CR_RETURN_IF_ERROR(world_.Max(values));
  const auto [uses_devices, uses_hosts, has_nvidia, has_amd, longest_pass, negated_limit] = values;
  job_ = {.uses_devices = uses_devices != 0,
          .uses_hosts = uses_hosts != 0,
          .has_gpu = has_nvidia != 0 || has_amd != 0};
  if (has_nvidia == 0 && has_amd != 0) gpu_.vendor = GpuVendor::kAmd;
  count_limit_ = Elements(-negated_limit);
  // A rank that cannot see the progress of all others may be waiting out any of their delays.
  const bool sees_all = world_.host_count() == 1 && world_.host_word() != nullptr;
  longest_delay_ = sees_all ? delays.longest_quiet : Nanos(longest_pass);
  return own_limit.status();
}

absl::Status RankBackends::Create() {
  fabrics_ = AssignFabrics(options_.backend, job_);
  if (!fabrics_.mpi.empty()) mpi_ = CreateMpiBackend(world_, board_, count_limit_);
  if (!fabrics_.nccl.empty()) {
    CR_ASSIGN_OR_RETURN(nccl_, OpenNcclBackend(gpu_, world_));
  } else if (!options_.gpu.library.empty()) {
    AddNote(notes_, NoteCode::kOptionIneffective,
            "--library was not loaded, because this run used MPI alone");
  }
  return absl::OkStatus();
}

absl::Status RankBackends::VetOwnSettings() {
  const BackendInfo nccl = nccl_ ? nccl_->Info() : BackendInfo();
  CR_ASSIGN_OR_RETURN(
      vetted_, VetRankSettings(variables_, plan_, fabrics_, nccl_ ? &nccl : nullptr, gpu_, world_));
  return ReportFindings(vetted_.findings, notes_);
}

absl::Status RankBackends::CheckSettings() {
  CR_RETURN_IF_ERROR(Agree(VetOwnSettings()));
  const auto differences = CompareRankSettings(vetted_.settings, HostName(), world_);
  // The message names the ranks; the one that found it is beside the point.
  return AgreeOrAbandon(differences.ok() ? ReportFindings(*differences, notes_)
                                         : OnRank(plan_.rank, differences.status()),
                        world_, watchdog_);
}

}  // namespace commreplay
