#include "replay/engine/rank_backends.h"

#include <algorithm>
#include <array>

#include "replay/engine/executor.h"
#include "replay/engine/rank_settings.h"
#include "replay/engine/watchdog.h"
#include "replay/os/failure.h"
#include "replay/os/host_resources.h"
#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

bool UsesHostFabric(const RankPlan& plan) {
  return std::ranges::count(plan.communicators, Fabric::kHost, &PlannedCommunicator::fabric) > 0 ||
         std::ranges::any_of(plan.nodes, [&](const PlanNode& node) {
           return node.lane != kHostLane && plan.lanes[node.lane] == Fabric::kHost;
         });
}

void Append(VettedSettings more, VettedSettings& all) {
  std::ranges::move(more.settings, std::back_inserter(all.settings));
  std::ranges::move(more.findings, std::back_inserter(all.findings));
}

}  // namespace

RankBackends::RankBackends(const RankPlan& plan, const RunOptions& options,
                           std::span<const std::string> requested_variables, ControlPlane& world,
                           Watchdog& watchdog, CallBoard& board)
    : plan_(plan),
      options_(options),
      variables_{ReadEnvironment(), {requested_variables.begin(), requested_variables.end()}},
      world_(world),
      watchdog_(watchdog),
      board_(board) {}

absl::Status RankBackends::Prepare() {
  watchdog_.Enter("starting its back end");
  CR_RETURN_IF_ERROR(Agree(LearnAboutJob()));
  assignment_ = AssignBackends(options_.backend, job_);
  CR_RETURN_IF_ERROR(Agree(Open(*assignment_.device)));
  if (assignment_.host != assignment_.device) CR_RETURN_IF_ERROR(Agree(Open(*assignment_.host)));
  if (const BackendTraits& used = assignment_.device->traits();
      !used.on_gpus() && !options_.gpu.library.empty()) {
    AddNote(notes_, NoteCode::kOptionIneffective,
            fmt::format("--library was not loaded, because this run used {} alone", used.title));
  }
  watchdog_.Enter("checking its settings");
  CR_RETURN_IF_ERROR(CheckSettings());
  watchdog_.Enter("creating communicators and buffers");
  for (const auto& [type, backend] : open_) {
    const std::vector<Fabric> fabrics = assignment_.FabricsOf(*type);
    CR_RETURN_IF_ERROR(Agree(WithSettingWarnings(backend->Prepare(plan_, fabrics, notes_))));
  }
  if (assignment_.device->traits().on_gpus()) VetSettingsAfterStart();
  return absl::OkStatus();
}

Backend* RankBackends::BackendOf(Fabric fabric) const {
  return (fabric == Fabric::kDevice ? open_.front() : open_.back()).backend.get();
}

Executor::Backends RankBackends::ForExecutor() const {
  return {.device = BackendOf(Fabric::kDevice),
          .host = BackendOf(Fabric::kHost),
          .time_calls = options_.gpu.call_timing != CallTiming::kOff};
}

RankEnvironment RankBackends::Environment() const {
  RankEnvironment environment = {
      .host = HostName(),
      .host_cores = world_.host_cores(),
      .host_ranks = world_.local_size(),
      .variables = SelectRecordedVariables(ReadEnvironment(), variables_.from_flag),
      .settings = vetted_.settings};
  for (const auto& [type, backend] : open_)
    type->FinishSettings(backend->Info(), environment.settings);
  if (job_.uses_devices) environment.device_backend = BackendOf(Fabric::kDevice)->Info();
  if (job_.uses_hosts) environment.host_backend = BackendOf(Fabric::kHost)->Info();
  if (job_.uses_devices) RedactWarnings(variables_, environment.device_backend->warnings);
  return environment;
}

absl::Status RankBackends::WithSettingWarnings(const absl::Status& status) const {
  if (status.ok() || IsInputError(status)) return status;
  std::string message = Message(status);
  for (const SettingFinding& finding : vetted_.findings) {
    // Whoever is looking into a failure has turned the log on.
    if (finding.code != NoteCode::kSettingLogs) message += "\n  note: " + finding.Text();
  }
  return Reworded(status, message);
}

absl::Status RankBackends::Agree(const absl::Status& own) {
  return AgreeOrAbandon(OnRank(plan_.rank, own), world_, watchdog_);
}

absl::Status RankBackends::LearnAboutJob() {
  const PlannedDelays delays = MeasurePlannedDelays(plan_);
  const std::span<const BackendType* const> types = BackendTypes();
  const bool gpu_matters = options_.backend == BackendChoice::kAuto && plan_.job_uses_devices;
  const auto own_gpu = std::ranges::find_if(types, [&](const BackendType* type) {
    return gpu_matters && type->traits().on_gpus() && type->HasHardware();
  });
  std::array<int64_t, 4> values = {plan_.job_uses_devices, UsesHostFabric(plan_),
                                   types.end() - own_gpu, delays.whole_iteration.count()};
  CR_RETURN_IF_ERROR(world_.Max(values));
  const auto [uses_devices, uses_hosts, gpu_from_end, longest_iteration] = values;
  job_ = {.uses_devices = uses_devices != 0,
          .uses_hosts = uses_hosts != 0,
          .for_gpus = gpu_from_end == 0 ? nullptr : types.end()[-gpu_from_end]};
  // A rank that cannot see the progress of all others may be waiting out any of their delays.
  const bool sees_all = world_.host_count() == 1 && world_.host_word() != nullptr;
  longest_delay_ = sees_all ? delays.longest_quiet : Nanos(longest_iteration);
  return absl::OkStatus();
}

absl::Status RankBackends::Open(const BackendType& type) {
  CR_ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, type.Open(options_.gpu, world_, board_));
  open_.push_back({&type, std::move(backend)});
  return absl::OkStatus();
}

absl::StatusOr<BackendUse> RankBackends::LearnUse(const BackendType& type) {
  // By kind, and then by whether the call blocks.
  std::array<int64_t, 2 * kKindCount> present = {};
  for (const PlannedCall& call : plan_.calls) {
    const PlannedCommunicator& communicator = plan_.communicators[call.communicator];
    // A library chooses no algorithm for one rank.
    if (communicator.size() < 2 || &assignment_.Of(communicator.fabric) != &type) continue;
    for (const PlannedOp& planned : call.ops) {
      if (const std::optional<Kind> kind = type.LoweredKind(planned.op, communicator)) {
        present[2 * static_cast<int>(*kind) + (call.blocking ? 1 : 0)] = 1;
      }
    }
  }
  CR_RETURN_IF_ERROR(world_.Max(present));
  BackendUse use = {.gpu = options_.gpu, .host_count = world_.host_count()};
  for (size_t i = 0; i < present.size(); ++i) {
    if (present[i] != 0)
      (i % 2 == 1 ? use.blocking : use.non_blocking).insert(static_cast<Kind>(i / 2));
  }
  return use;
}

absl::Status RankBackends::VetOwnSettings() {
  // The preferred back end speaks for the GPU libraries when none is loaded.
  if (!assignment_.device->traits().on_gpus())
    vetted_ = BackendTypes().front()->VetUnusedSettings(variables_);
  for (const auto& [type, backend] : open_) {
    CR_ASSIGN_OR_RETURN(const BackendUse use, LearnUse(*type));
    VettedSettings own = type->VetSettings(variables_, backend->Info(), use);
    if (type == assignment_.device) {
      device_use_ = use;
    } else {
      vetted_of_hosts_ = own;
    }
    Append(std::move(own), vetted_);
  }
  return ReportFindings(vetted_.findings, notes_);
}

// By now a GPU library has counted its nodes, and its plugins may have set variables.
void RankBackends::VetSettingsAfterStart() {
  device_use_.after_start = ReadEnvironment();
  const BackendInfo started = BackendOf(Fabric::kDevice)->Info();
  vetted_ = assignment_.device->VetSettings(variables_, started, device_use_);
  Append(vetted_of_hosts_, vetted_);
  // What was unsafe beside the library's defaults may be safe beside a plugin's values.
  std::erase_if(notes_, [](const Note& note) { return note.code == NoteCode::kSettingUnsafe; });
  for (const SettingFinding& finding : vetted_.findings)
    AddNote(notes_, finding.code, finding.Text(), finding.name);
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
